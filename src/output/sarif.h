#pragma once

#include <string>
#include <vector>

#include "compat/catalog/catalog.h"
#include "model/finding.h"

namespace gpuship {

// SARIF 2.1.0. Accepted findings have no place in it, since GitHub ignores suppressions.
std::string sarif(const std::vector<Finding>& findings, const catalog::Catalog& catalog);

}  // namespace gpuship
