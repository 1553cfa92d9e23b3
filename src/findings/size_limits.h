#pragma once

#include <vector>

#include "compat/catalog/catalog.h"
#include "policy/policy.h"

namespace gpuship::findings {

// A folder of packages, such as dist/, is held to the download limit package by package.
std::vector<Finding> check_size_limits(const Inventory& inventory, const policy::Settings& settings,
                                       const catalog::Catalog& catalog);

}  // namespace gpuship::findings
