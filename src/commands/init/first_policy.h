#pragma once

#include <string>
#include <vector>

#include "findings/check.h"

namespace gpuship::init {

// One well-known GPU for each architecture that the build aims at: some of its machine code loads
// there, or it has PTX for just that one.
std::vector<Device> supported_gpus(const Inventory& inventory, const catalog::Catalog& catalog);

// The settings of a policy that holds these inputs to what they are today. `reports` has the
// results of each on the GPUs that the policy is to name.
std::string first_policy(const std::vector<Inventory>& inventories,
                         const std::vector<findings::Report>& reports);

}  // namespace gpuship::init
