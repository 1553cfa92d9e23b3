#pragma once

#include <set>
#include <vector>

#include "compat/catalog/catalog.h"

// The GPUs that an input is judged for, where the user has not named them.
namespace gpuship::compat {

// One GPU for each architecture of these vendors.
std::vector<Device> generations_of(const std::set<Vendor>& vendors,
                                   const catalog::Catalog& catalog);
std::set<Vendor> vendors_in(const std::vector<const Inventory*>& inventories);

// One for each architecture of the vendors that these have code for.
std::vector<Device> every_generation(const std::vector<const Inventory*>& inventories,
                                     const catalog::Catalog& catalog);

// Of this machine's GPUs, those of a vendor that the inputs have no code for are passed over if
// another is served: a Ryzen has a GPU built in. An input with its own HIP runtime does not use the
// installed ROCm.
std::vector<Device> as_they_apply(std::vector<Device> gpus,
                                  const std::vector<const Inventory*>& inventories);

}  // namespace gpuship::compat
