#include "compat/generations.h"

#include <algorithm>

#include "base/nested_path.h"
#include "compat/kernel_data.h"
#include "model/library_names.h"

namespace gpuship::compat {

std::vector<Device> generations_of(const std::set<Vendor>& vendors,
                                   const catalog::Catalog& catalog) {
  constexpr unsigned kMaxwell = 50;
  std::vector<Device> devices;
  for (const catalog::Capability& row : catalog.capabilities) {
    const bool retired_jetson = row.jetson && row.last_cuda;
    if (vendors.contains(Vendor::nvidia) && row.sm >= kMaxwell && !retired_jetson)
      devices.push_back(catalog.device(row.sm));
  }
  for (const catalog::Chip& row : catalog.chips) {
    Device chip = catalog.device(Target{.chip = row.target.chip});
    if (vendors.contains(Vendor::amd) && catalog.is_sold(chip)) devices.push_back(std::move(chip));
  }
  return devices;
}

std::set<Vendor> vendors_in(const std::vector<const Inventory*>& inventories) {
  std::set<Vendor> vendors;
  for (const Inventory* inventory : inventories) {
    if (!find_data_sets(*inventory).empty()) vendors.insert(Vendor::amd);
    for (const Binary& binary : inventory->binaries) {
      for (const Module& module : binary.modules) vendors.insert(module.vendor);
    }
  }
  return vendors;
}

std::vector<Device> every_generation(const std::vector<const Inventory*>& inventories,
                                     const catalog::Catalog& catalog) {
  return generations_of(vendors_in(inventories), catalog);
}

std::vector<Device> as_they_apply(std::vector<Device> gpus,
                                  const std::vector<const Inventory*>& inventories) {
  if (std::ranges::none_of(gpus, &Device::local)) return gpus;
  const std::set<Vendor> vendors = vendors_in(inventories);
  const auto is_served = [&](const Device& gpu) {
    return gpu.local && vendors.contains(gpu.vendor);
  };
  if (std::ranges::any_of(gpus, is_served))
    std::erase_if(gpus, [&](const Device& gpu) { return gpu.local && !is_served(gpu); });
  for (const Inventory* inventory : inventories) {
    if (std::ranges::none_of(inventory->loadables, [](const Loadable& file) {
          return is_hip_runtime(base_name(file.path));
        }))
      continue;
    for (Device& gpu : gpus) gpu.rocm.reset();
  }
  return gpus;
}

}  // namespace gpuship::compat
