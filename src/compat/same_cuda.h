#pragma once

#include "compat/package_graph.h"

namespace gpuship::compat {

// Some packages compare their CUDA with their framework's when they are imported. Nothing if the
// catalog has no such row for this one, or if the two agree.
std::optional<LoadFailure> refusal_of(const GpuPackage& package,
                                      const std::vector<Library>& libraries,
                                      const Requirements& requirements,
                                      const catalog::Catalog& catalog);

}  // namespace gpuship::compat
