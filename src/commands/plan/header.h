#pragma once

#include "commands/plan/support.h"

namespace gpuship::plan {

// For C, C++, CUDA and HIP: which libraries the build has, on which targets, and which GPUs it and
// they support. Every name starts with `prefix`.
std::string header_of(const Plan& plan, const std::vector<LibraryPlan>& libraries,
                      const std::string& prefix, const catalog::Catalog& catalog);

}  // namespace gpuship::plan
