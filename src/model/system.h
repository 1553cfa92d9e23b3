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
  std::vector<std::string> library_path;          // LD_LIBRARY_PATH
  std::vector<std::string> preloads;              // LD_PRELOAD
  std::multimap<std::string, std::string> cache;  // ld.so.cache: paths by name
  std::map<std::string, std::string> links;       // an image's, and where each leads in the end
  std::optional<Version> glibc;                   // that was named for it
};

}  // namespace gpuship
