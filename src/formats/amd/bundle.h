#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/splice.h"
#include "base/work.h"
#include "model/new_image.h"

// Clang's offload bundles, plain and compressed, and LLVM's offload binaries. docs/amd.md has
// the layouts.
namespace gpuship::amd {

inline constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view kCompressedMagic = "CCOB";

bool is_bundle(Bytes start);

struct Bundle {
  Module module;
  std::uint64_t size = 0;
  bool has_other_code = false;  // for Intel's GPUs, for one
};

// False for the id of the host's entry, and of one for another vendor's devices.
bool may_be_for_amd(std::string_view id);

// The bundle at the start of `bytes`. Of a compressed one, only the table is decoded.
Bundle read_bundle(Bytes bytes, const Work& work);

// Bundles with nothing but zeros between them. Their ends come from declared sizes, never from a
// search, since compressed data can hold a magic.
std::vector<Module> read_bundles(Bytes bytes, const Work& work);

// The plain `bundle` with a fate for each of its images, in their order. Those that change must
// come uncompressed.
Splice write_bundle(Bytes bundle, const std::vector<NewImage>& fates, Budget& budget);

// A compressed bundle of that version, or of a later one if the size needs it.
Splice compress_bundle(Bytes plain, unsigned version, int level, Workspace& workspace,
                       Spool& spool);

// An image for a bundle entry with this id, or nothing if it is not for AMD. `start` is the start
// of its bytes if they are at hand.
std::optional<Image> describe_entry(std::string_view id, Bytes start);

// The section .llvm.offloading, as one module for each vendor in it.
std::vector<Module> read_offload_binaries(Bytes section, Budget& budget);

}  // namespace gpuship::amd
