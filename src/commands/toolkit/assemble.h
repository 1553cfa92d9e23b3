#pragma once

#include <map>

#include "base/limits.h"
#include "commands/toolkit/cache.h"
#include "compat/catalog/catalog.h"

// From a recipe to a folder. All throw CommandError.
namespace gpuship::toolkit {

inline constexpr std::string_view kLockName = "gpuship-toolkit.lock";

struct Sources {
  const Mirror& mirror;
  const Cache& cache;
  std::map<std::string, std::string> own_files;  // by SHA-256
};

struct Assembly {
  bool up_to_date = false;
  std::uint64_t downloaded_bytes = 0;
  std::vector<std::string> left_out;
};

// The folder is whole, or as it was before. One is refused whose replacement would lose anything
// that an earlier run did not put there.
Assembly assemble(const Recipe& recipe, const std::string& folder, const Sources& sources,
                  const Limits& limits, const catalog::Catalog& catalog, Progress& progress);

// The files without which nvcc cannot compile and link, that `folder` lacks.
std::vector<std::string> missing_files(const std::string& folder,
                                       const catalog::Platform& platform);

}  // namespace gpuship::toolkit
