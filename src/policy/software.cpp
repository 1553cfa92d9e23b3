#include "policy/software.h"

#include <algorithm>
#include <climits>

#include "compat/nvidia.h"

namespace gpuship::policy {

using compat::Software;

Software software_for(const Device& gpu, const Software& named, const Settings& limits,
                      const catalog::Catalog& catalog) {
  Software software = named;
  if (!software.driver) software.driver = gpu.driver;
  if (!software.rocm) software.rocm = gpu.rocm;
  if (!software.driver && limits.max_driver) {
    software.driver = limits.max_driver;
    const auto first = compat::oldest_driver(compat::gpu_requirement(gpu), catalog);
    if (first && !limits.max_driver->satisfies(*first)) software.driver = first->whole_branch();
    if (gpu.last_driver && limits.max_driver->branch() > *gpu.last_driver)
      software.driver = DriverVersion::parse(std::to_string(*gpu.last_driver));
  }
  if (!software.rocm && limits.max_rocm) {
    software.rocm = std::min(std::max(*limits.max_rocm, gpu.first_rocm.value_or(Version())),
                             gpu.last_rocm.value_or(Version{UINT_MAX}));
  }
  return software;
}

bool is_on_stated_software(const Device& gpu, const Software& named, const Settings& limits,
                           const catalog::Catalog& catalog) {
  const auto [driver, rocm] = software_for(gpu, named, limits, catalog);
  if (gpu.vendor == Vendor::amd) return rocm && (named.rocm || rocm <= limits.max_rocm);
  const std::optional<DriverVersion>& limit = limits.max_driver;
  return driver && (named.driver || (limit && limit->satisfies(*driver)));
}

}  // namespace gpuship::policy
