#pragma once

#include <vector>

#include "compat/input.h"
#include "findings/make.h"

namespace gpuship::findings {

// For installed packages that own one file, or whose requirements are not met. `errors` are the
// problems that keep a needed file from loading.
std::vector<Finding> describe_conflicts(const compat::Input& input,
                                        const std::vector<const compat::LoadProblem*>& errors,
                                        const catalog::Catalog& catalog);

}  // namespace gpuship::findings
