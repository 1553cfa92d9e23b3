#pragma once

#include "commands/plan/matrix.h"
#include "commands/plan/values.h"
#include "commands/reporter.h"
#include "model/finding.h"

namespace gpuship::plan {

inline constexpr Format kMatrix{.name = "github-matrix", .is_json = true};

// A plan, or for kMatrix one for each cell.
struct Answer {
  const catalog::Catalog& catalog;
  std::string prefix;  // of the header's names
  Plan plan;
  std::vector<LibraryPlan> libraries;
  std::vector<Finding> findings;
  std::vector<std::string> remarks;
  Matrix matrix;
};

const Formats<Answer>& formats();

}  // namespace gpuship::plan
