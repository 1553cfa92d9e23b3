#pragma once

#include <vector>

#include "compat/input.h"
#include "findings/make.h"

namespace gpuship::findings {

// For a package that was built before a GPU's time, and that pins a release of its day for GPU code
// that it links. Its own PTX may load where that release has nothing.
std::vector<Finding> doubt_pinned_dependencies(const compat::Input& input,
                                               const std::vector<Device>& gpus,
                                               const catalog::Catalog& catalog);

}  // namespace gpuship::findings
