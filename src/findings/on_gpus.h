#pragma once

#include <vector>

#include "compat/evaluate.h"
#include "findings/make.h"
#include "policy/accept.h"

// The findings that depend on the GPU. Each names all the GPUs that it holds for.
namespace gpuship::findings {

// An input on one of the GPUs, with one of the drivers.
struct Trial {
  compat::Machine machine;
  bool on_stated_software = false;
  compat::Evaluation evaluation;
};

// For GPUs that were named. With `by_file`, files that share a cause each get a finding.
std::vector<Finding> describe_trials(const compat::Input& input, const std::vector<Trial>& trials,
                                     const std::vector<Device>& gpus,
                                     const policy::Acceptor& acceptor, bool by_file,
                                     const catalog::Catalog& catalog);

// With no GPU named, none can fail by itself. But a driver on which none runs is an error, and so
// is a runtime that cannot read the code that it is linked with.
std::vector<Finding> describe_survey(const compat::Input& input, const std::vector<Trial>& trials,
                                     const std::vector<Device>& gpus,
                                     const policy::Acceptor& acceptor,
                                     const catalog::Catalog& catalog);

}  // namespace gpuship::findings
