#include "scan/identify.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "base/unicode.h"
#include "formats/amd/bundle.h"
#include "formats/amd/code_object.h"
#include "formats/amd/kernel_archives.h"
#include "formats/archive/ar.h"
#include "formats/archive/cpio.h"
#include "formats/archive/rpm.h"
#include "formats/codec/block.h"
#include "formats/nvidia/cubin.h"
#include "formats/nvidia/fatbin.h"
#include "formats/nvidia/ptx.h"
#include "formats/object/elf.h"
#include "formats/object/program.h"

namespace gpuship::scan {
namespace {

bool has_at(Bytes head, std::uint64_t offset, std::string_view magic) {
  return head.holds(offset, magic.size()) && head.from(offset, "a magic").starts_with(magic);
}

FileKind identify_elf(Bytes head) {
  if (nvidia::is_cubin(head)) return FileKind::cubin;
  // Too short for a header: the ELF reader says so.
  if (!head.holds(0, sizeof(Elf64_Ehdr))) return FileKind::host_elf;
  if (!head.starts_with(object::kElf64Magic)) return FileKind::other_program;
  return amd::is_code_object(head) ? FileKind::code_object : FileKind::host_elf;
}

bool is_text(Bytes head) {
  return std::ranges::none_of(
      head.text(), [](char c) { return static_cast<unsigned char>(c) < ' ' && !is_space(c); });
}

// Sound files that carry a library's name and no code that a driver loads: bare LTO-IR, Mach-O,
// bitcode, linker scripts.
bool is_harmless_stand_in(Bytes head) {
  constexpr std::array<std::string_view, 6> kOtherFormats = {"\xED\x43\x4E\x7F", "\xCF\xFA\xED\xFE",
                                                             "\xCE\xFA\xED\xFE", "\xCA\xFE\xBA\xBE",
                                                             "BC\xC0\xDE",       {"\0asm", 4}};
  if (std::ranges::any_of(kOtherFormats, [&](auto magic) { return head.starts_with(magic); })) {
    return true;
  }
  if (!is_text(head)) return false;
  const std::string_view text = trim(head.text());
  const bool linker_script = contains(text, "INPUT") || contains(text, "GROUP");
  // A symbolic link that a zip tool stored as its target's name.
  const bool link = split(text, " \n").size() == 1 && named_like_code(text);
  return linker_script || link;
}

bool is_reencoded_ptx(Bytes head) {
  const bool marked = head.starts_with("\xEF\xBB\xBF") || head.starts_with("\xFF\xFE") ||
                      head.starts_with("\xFE\xFF");
  if (!marked) return false;
  std::string ascii(head.text());
  std::erase_if(ascii, [](char c) { return c == '\0' || static_cast<unsigned char>(c) > 0x7F; });
  return nvidia::is_ptx(Bytes(ascii));
}

}  // namespace

FileKind identify(Bytes head, std::string_view path) {
  constexpr std::uint64_t kTarMagicOffset = 257;
  head = head.first(kHeadBytes);
  if (head.starts_with(object::kElfMagic)) return identify_elf(head);
  if (head.starts_with(nvidia::kFatbinMagic)) return FileKind::fatbin;
  if (head.starts_with(archive::kArMagic) || head.starts_with(archive::kThinArMagic)) {
    return FileKind::static_archive;
  }
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6")) return FileKind::zip;
  if (has_at(head, kTarMagicOffset, {"ustar\0", 6}) || has_at(head, kTarMagicOffset, "ustar  ")) {
    return FileKind::tar;
  }
  if (codec::stream_format(head)) return FileKind::compressed;
  if (archive::is_cpio(head)) return FileKind::cpio;
  if (head.starts_with(archive::kRpmMagic)) return FileKind::rpm;
  if (object::is_pe(head) || object::is_coff(head)) return FileKind::host_coff;
  if (amd::is_bundle(head)) return FileKind::bundle;
  if (amd::is_kpack(head)) return FileKind::kpack;
  if (amd::is_aks2(head)) return FileKind::aks2;
  if (head.starts_with("BC\xC0\xDE")) return FileKind::bitcode;
  if (nvidia::is_ptx(head)) return FileKind::ptx;
  return path.ends_with(".py") ? FileKind::python_source : FileKind::other;
}

bool named_like_code(std::string_view path) {
  std::string_view name = base_name(path);
  if (const std::size_t at = name.rfind(".so.");
      at != std::string_view::npos &&
      name.find_first_not_of("0123456789.", at + 3) == std::string_view::npos) {
    name = name.substr(0, at + 3);  // libx.so.1.2
  }
  if (name.starts_with("._")) return false;  // macOS keeps a file's attributes under this name
  constexpr std::array kSuffixes = {".so",      ".a",   ".cubin", ".fatbin", ".whl", ".conda",
                                    ".tar.zst", ".pyd", ".kpack", ".deb",    ".rpm"};
  return std::ranges::any_of(kSuffixes, [&](const char* suffix) { return name.ends_with(suffix); });
}

std::optional<std::string> why_unreadable(Bytes head, std::string_view path, bool asked_for) {
  head = head.first(kHeadBytes);
  if (is_reencoded_ptx(head)) {
    return "is PTX saved with a byte order mark or as UTF-16; ptxas reads only plain ASCII";
  }
  if (head.starts_with("version https://git-lfs.github.com/spec/")) {
    constexpr std::array kOthers = {".o",   ".ptx", ".hsaco", ".co", ".aks2",
                                    ".dll", ".exe", ".obj",   ".lib"};
    const bool could_be_code =
        named_like_code(path) || !contains(base_name(path), ".") ||
        std::ranges::any_of(kOthers, [&](const char* suffix) { return path.ends_with(suffix); });
    if (!asked_for && !could_be_code) return std::nullopt;
    return "is a Git LFS pointer, not the file itself; run `git lfs pull` and build again";
  }
  // Other things are called .dll too, such as assemblies for WebAssembly.
  const bool broken_dll =
      lower_case(path).ends_with(".dll") && (head.empty() || head.starts_with("MZ"));
  if (!asked_for && !broken_dll && (!named_like_code(path) || is_harmless_stand_in(head)))
    return std::nullopt;
  if (head.empty()) return "is empty";
  const std::string start = printable(head.first(12).text());
  if (!asked_for) {
    return fmt::format("is named like a library or package but starts with \"{}\": corrupt", start);
  }
  return fmt::format("is no library, object, package or device code that gpuship reads: {} \"{}\"",
                     "it starts with", start);
}

// The target is plain text in the string table. Old bitcode has none, but names its intrinsics.
bool is_gpu_bitcode(Bytes bitcode) {
  return std::ranges::any_of(std::array{"nvptx64-", "amdgcn-", "llvm.nvvm."},
                             [&](const char* mark) { return contains(bitcode.text(), mark); });
}

std::optional<std::string_view> run_time_compiler(Bytes python_source) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kMarks = {{
      {"@triton.jit", "Triton"},
      {"@cuda.jit", "Numba"},
      {"@cute.kernel", "CuTe DSL"},
      {"@wp.kernel", "Warp"},
      {"RawKernel(", "NVRTC"},
      {"RawModule(", "NVRTC"},
      {"nvrtcCompileProgram(", "NVRTC"},
      {"extra_cuda_cflags", "nvcc"},  // an argument of torch.utils.cpp_extension.load
  }};
  const std::string_view text = python_source.text();
  // memmem is slow with a short mark, and these start with a character that is rare.
  const auto has = [&](std::string_view mark) {
    if (mark.front() != '@' && mark.front() != 'R') return contains(text, mark);
    return text.find(mark) != std::string_view::npos;
  };
  for (const auto& [mark, framework] : kMarks) {
    if (has(mark)) return framework;
  }
  return std::nullopt;
}

}  // namespace gpuship::scan
