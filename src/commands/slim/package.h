#pragma once

#include <set>
#include <string>
#include <vector>

#include "commands/slim/library.h"

namespace gpuship::slim {

// From the scan of the whole input, by path.
struct Contents {
  std::set<std::string> with_gpu_code;  // files, and every archive around them
  std::set<std::string> unneeded;       // ROCm's files of kernels for other chips
};

Contents contents_of(const Inventory& inventory, const Options& options);

// slim_library, which also goes into wheels and zips. `changes` gets one for each library.
std::optional<Buffer> slim_file(const std::string& path, const Buffer& file, const Store& store,
                                const Contents& contents, std::vector<FileChange>& changes,
                                const Context& context);

}  // namespace gpuship::slim
