#pragma once

#include <vector>

#include "findings/make.h"
#include "policy/accept.h"

namespace gpuship::findings {

// Kernels that are absent or stubs in what these GPUs load. GPUs with the same ones share a
// finding.
std::vector<Finding> check_kernels(const compat::Library& library, const std::vector<Device>& gpus,
                                   const policy::Acceptor& acceptor,
                                   const catalog::Catalog& catalog);

// Of those, the ones that a scan always finds: stubs in old PTX that a GPU falls back to.
std::vector<Finding> check_fallbacks(const compat::Library& library,
                                     const std::vector<Device>& gpus,
                                     const policy::Acceptor& acceptor,
                                     const catalog::Catalog& catalog);

}  // namespace gpuship::findings
