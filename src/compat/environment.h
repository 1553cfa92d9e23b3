#pragma once

#include <vector>

#include "compat/compilers.h"
#include "compat/evaluate_package.h"

// From the verdicts of several packages to that of the environment or folder that holds them.
namespace gpuship::compat {

struct PackageEvaluation {
  const GpuPackage* own = nullptr;
  Judgement judgement;
  bool has_say = true;
  const Package* follows =
      nullptr;  // which fails too, and which it stands on, came with or waits for a driver with
  std::optional<CompilerChoice> compiler;
  bool by_compiler = false;  // it fails for that alone
};

// A package cannot run if what it stands on cannot. `packages` are in the input's order, and are
// left worst first.
void pass_on_failures(std::vector<PackageEvaluation>& packages);

// Of those that have a say, which must be some. It notes in `whole` who is to blame.
Evidence weigh_packages(const std::vector<PackageEvaluation>& packages, const Device& gpu,
                        const catalog::Catalog& catalog, Judgement& whole);

}  // namespace gpuship::compat
