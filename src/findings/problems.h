#pragma once

#include "compat/problem.h"
#include "findings/make.h"

namespace gpuship::findings {

FindingCode code_of(const compat::Problem& problem);
Demand demand_of(const compat::Problem& problem, const compat::Library& library,
                 const catalog::Catalog& catalog);

// What is wrong, what users would see, and how to fix the build.
Finding describe_problem(const compat::Problem& problem, const compat::Library& library,
                         const Devices& gpus, const catalog::Catalog& catalog);

}  // namespace gpuship::findings
