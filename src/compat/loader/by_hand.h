#pragma once

#include <map>
#include <set>

#include "compat/loader/process.h"
#include "compat/requirements.h"

namespace gpuship::loader {

// Python packages open libraries by their paths, so that the loader later knows them by name. No
// file says which, so this goes by whose they are. It points into its arguments.
class HandLoads {
 public:
  HandLoads(const Inventory& input, const Owners& owners, const compat::Requirements& requirements,
            Finder& finder);

  // For a library that is needed while `root` is loaded.
  std::optional<ByHand> library(const std::string& name, const Found& user, const Loadable& root,
                                const Process& process);
  // One that has the symbol, and that may have been opened with RTLD_GLOBAL.
  const Loadable* exporter(std::uint64_t key, const Loadable& root);
  bool relies_on(const Package* user, const Package* other);

 private:
  const Inventory& input_;
  const Owners& owners_;
  const compat::Requirements& requirements_;
  Finder& finder_;
  std::set<const Package*> loading_their_own_;
  std::map<const Package*, std::set<const Package*>> reach_;
  std::map<const Package*, std::vector<const Loadable*>> exporters_;
};

}  // namespace gpuship::loader
