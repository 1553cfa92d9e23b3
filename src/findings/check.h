#pragma once

#include "base/thread_pool.h"
#include "findings/report.h"
#include "policy/policy.h"

namespace gpuship::findings {

struct Options {
  // With no GPUs in these, every generation is shown and no GPU can fail the check.
  policy::Settings settings;
  std::vector<DriverVersion> drivers;  // each GPU is judged with each
  std::optional<Version> rocm;
  bool device_only = false;
  bool kernels = false;
  std::string platform;
  // The findings are to become a policy's entries: one for each file, and as under a policy.
  bool for_policy_entries = false;
};

// Runs the engine, and turns what it found into findings under the policy. The inventory must
// already hold the code of the closure's libraries.
Report check(const Inventory& inventory, const Options& options, const catalog::Catalog& catalog,
             const policy::Policy& policy = {}, const loader::Closure& closure = {},
             ThreadPool* pool = nullptr);

}  // namespace gpuship::findings
