#pragma once

#include "findings/report.h"
#include "policy/policy.h"

namespace gpuship::findings {

struct Options {
  // With no GPUs in these, every generation is shown and no GPU can fail the check.
  policy::Settings settings;
  compat::Software software;
  bool device_only = false;
  bool kernels = false;
  std::string platform;
};

// Runs the engine, and turns what it found into findings under the policy. The inventory must
// already hold the code of the closure's libraries.
Report check(const Inventory& inventory, const Options& options, const catalog::Catalog& catalog,
             const policy::Policy& policy = {}, const loader::Closure& closure = {});

}  // namespace gpuship::findings
