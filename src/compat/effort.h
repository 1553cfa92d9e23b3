#pragma once

#include <span>
#include <vector>

#include "compat/catalog/catalog.h"

namespace gpuship::compat {

// Kernels' names tell a gap from a choice. So they are of no account where each module has machine
// code for all these GPUs, nor in a vendor's library that knows them and picks its own modules.
Effort effort_for(std::string_view path, std::span<const Module> modules,
                  const std::vector<Device>& gpus, const catalog::Catalog& catalog);

}  // namespace gpuship::compat
