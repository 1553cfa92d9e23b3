#pragma once

#include <string>
#include <vector>

#include "compat/problem.h"
#include "findings/make.h"

namespace gpuship::findings {

FindingCode code_of(const compat::Problem& problem);
Demand demand_of(const compat::Problem& problem, const compat::Library& library,
                 const catalog::Catalog& catalog);

// One problem, with the parts of all the files that have it.
struct SharedProblem {
  compat::Problem problem;
  std::vector<const compat::Library*> libraries;
  Devices gpus;
  bool differs_by_gpu = false;  // which parts have it
};

// What is wrong, what users would see, and how to fix the build.
Finding describe_problem(const SharedProblem& shared, const catalog::Catalog& catalog);

}  // namespace gpuship::findings
