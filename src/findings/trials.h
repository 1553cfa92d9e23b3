#pragma once

#include <vector>

#include "findings/check.h"
#include "findings/on_gpus.h"

namespace gpuship::findings {

// Runs the engine for each GPU with each driver. Gaps that the policy accepts stay among a trial's
// problems, and are left out of its verdicts.
std::vector<Trial> run_trials(const compat::Input& input, const std::vector<Device>& gpus,
                              const Options& options, const policy::Acceptor& acceptor,
                              const catalog::Catalog& catalog);

}  // namespace gpuship::findings
