#pragma once

#include <vector>

#include "findings/on_gpus.h"

namespace gpuship::findings {

// For files that do not load, and for packages that do not fit each other. In a survey a file
// counts only if it does on every GPU.
std::vector<Finding> describe_loading(const compat::Input& input, const std::vector<Trial>& trials,
                                      bool survey, const catalog::Catalog& catalog);

}  // namespace gpuship::findings
