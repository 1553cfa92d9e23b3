#pragma once

#include "commands/plan/support.h"
#include "model/finding.h"

namespace gpuship::plan {

// Where the library must be left out or upgraded; nothing if it serves the whole plan.
std::optional<Finding> finding_of(const LibraryPlan& library, const Plan& plan,
                                  const catalog::Catalog& catalog);

}  // namespace gpuship::plan
