#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/version.h"

namespace gpuship {

// What the dynamic loader goes by on one system, beside the files that it loads.
struct System {
  std::string root;       // of a container image: what the paths of its files start with
  bool is_there = false;  // its libraries can be looked at, so that a missing one is missing
  std::vector<std::string> library_path;          // LD_LIBRARY_PATH, or on Windows PATH
  std::vector<std::string> preloads;              // LD_PRELOAD
  std::multimap<std::string, std::string> cache;  // ld.so.cache: paths by name
  std::map<std::string, std::string> links;       // an image's, and where each leads in the end
  // Of Windows, in lower case and sorted: those in System32 and beside Python. Empty elsewhere.
  std::vector<std::string> dlls;
  std::vector<std::string>
      toolkit_folders;           // of DLLs, which packages find by CUDA_PATH or HIP_PATH
  std::optional<Version> glibc;  // that was named for it
};

}  // namespace gpuship
