#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/judgement.h"
#include "model/finding.h"

// The answer of `slim`, as plain data.
namespace gpuship::slim {

struct FileChange {
  std::string path;
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  std::size_t images_removed = 0;
  std::size_t thinned_in_place = 0;
  std::uint64_t uncut_bytes = 0;
  std::uint64_t host_picked_bytes = 0;  // that are for other GPUs and were left
  std::string left_because;             // if it could not be rewritten
  bool failed_check = false;            // it was rewritten, and the result was not the same
  std::vector<Binary> binaries;         // as they are afterwards
  std::size_t host_picked_removed = 0;  // of `images_removed`
  std::uint64_t host_symbol_bytes = 0;  // that were removed
  bool images_compared = false;
  bool is_variant = false;  // a wheel's variant.json
  bool removed = false;
  std::string linked_to;  // the identical file of which it became another name

  static FileChange removal(std::string path, std::uint64_t bytes) {
    return {.path = std::move(path), .before = bytes, .removed = true};
  }
  static FileChange left(std::string path, std::uint64_t bytes, std::string because) {
    return {.path = std::move(path),
            .before = bytes,
            .after = bytes,
            .left_because = std::move(because)};
  }
};

struct GpuResult {
  Device gpu;
  compat::Judgement before;
  compat::Judgement after;
};

struct Report {
  std::string input;
  std::string output;  // empty if nothing was written
  bool dry_run = false;
  bool has_dropped = false;  // a file that a pattern named
  bool replaced = false;     // another file was at the output
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  std::uint64_t installed_before = 0;
  std::uint64_t installed_after = 0;
  std::uint64_t gpu_code_after = 0;
  std::vector<FileChange> files;
  std::vector<GpuResult> gpus;
  std::vector<Finding> findings;
};

}  // namespace gpuship::slim
