#pragma once

#include <vector>

#include "findings/make.h"

namespace gpuship::findings {

// Holds the variant.json of each wheel against its name and its binaries.
std::vector<Finding> check_variants(const Inventory& inventory, const catalog::Catalog& catalog);

}  // namespace gpuship::findings
