#pragma once

#include <vector>

#include "catalog/catalog.h"
#include "model/finding.h"
#include "model/inventory.h"

// A folder of packages, such as dist/.
namespace gpuship::check {

// A wheel without GPU code must not pass on the strength of the same project's other wheels.
std::vector<Finding> find_emptied_packages(const Inventory& inventory,
                                           const catalog::Catalog& catalog);

}  // namespace gpuship::check
