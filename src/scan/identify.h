#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "formats/codec/stream.h"

namespace gpuship::scan {

// How much of a file identify() wants. PTX may open with a long comment.
inline constexpr std::uint64_t kHeadBytes = 16384;

enum class FileKind : std::uint8_t {
  host_elf,
  host_coff,
  other_program,  // 32-bit or big-endian ELF
  cubin,
  fatbin,
  ptx,
  code_object,
  bundle,
  kpack,
  aks2,
  rpm,
  static_archive,
  zip,
  tar,
  cpio,
  compressed,
  bitcode,
  python_source,
  other,
};

// Content decides. The name only marks Python source, which has no magic.
FileKind identify(Bytes head, std::string_view path);

// True for names such as libx.so.1 and x.whl, which must not be passed over in silence.
bool named_like_code(std::string_view path);

// Why a file of kind `other` is a fault, or nothing if it can be passed over. Something that the
// user `asked_for` by name is always a fault.
std::optional<std::string> why_unreadable(Bytes head, std::string_view path, bool asked_for);

// LLVM bitcode for a GPU, which a compiler links into the kernels that it makes.
bool is_gpu_bitcode(Bytes bitcode);

// The framework, if this Python source has kernels that are compiled while it runs.
std::optional<std::string_view> run_time_compiler(Bytes python_source);

}  // namespace gpuship::scan
