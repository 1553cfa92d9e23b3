#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/device.h"
#include "model/inventory.h"

// Which of ROCm's files of kernels may be removed.
namespace gpuship::slim {

// Those that the scan has identified, and only from a set that serves every kept GPU, so that what
// is missing stays in sight.
std::set<std::string, std::less<>> unneeded_kernel_data(const Inventory& inventory,
                                                        const std::vector<Device>& gpus);

// By its name alone, which is all that is left of a file that an earlier run removed.
bool is_data_for_other_chips(const std::string& path, const std::vector<Device>& gpus);

}  // namespace gpuship::slim
