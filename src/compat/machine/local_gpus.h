#pragma once

#include <vector>

#include "compat/catalog/catalog.h"

namespace gpuship::machine {

// This machine's GPUs, each model once, with its CPU and its driver. NVIDIA's come from NVML or
// else from nvidia-smi, and AMD's from the KFD topology. Throws CommandError if there are none.
std::vector<Device> local_gpus(const catalog::Catalog& catalog);

}  // namespace gpuship::machine
