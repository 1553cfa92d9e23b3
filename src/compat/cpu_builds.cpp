#include "compat/cpu_builds.h"

#include <algorithm>

#include "base/nested_path.h"
#include "model/library_names.h"

namespace gpuship::compat {

std::vector<const Package*> find_cpu_builds(const Inventory& inventory, const Owners& owners,
                                            const catalog::Catalog& catalog) {
  std::vector<const Package*> builds;
  for (const Loadable& file : inventory.loadables) {
    const Package* package = owners.of(file.path);
    const catalog::Framework* row =
        is_installed(package) ? catalog.framework(package->name) : nullptr;
    if (row != nullptr && base_name(file.path) == row->first && !package->cuda && !package->rocm &&
        std::ranges::none_of(file.needed, is_of_gpu_toolkit))
      builds.push_back(package);
  }
  return builds;
}

}  // namespace gpuship::compat
