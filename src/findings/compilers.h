#pragma once

#include <vector>

#include "findings/on_gpus.h"

namespace gpuship::findings {

// For each shipped ptxas or NVRTC that does not know a GPU, or whose code its driver cannot load.
std::vector<Finding> describe_compilers(const std::vector<Trial>& trials,
                                        const catalog::Catalog& catalog);

}  // namespace gpuship::findings
