#pragma once

#include <vector>

#include "model/device.h"

namespace gpuship::compat {

struct Keeping {
  const std::vector<Device>& gpus;  // with none, every image stays
  bool keep_ptx = false;
  bool host_picked = false;  // what host code picks from is thinned too
};

// For each module of the binary, which images must stay for these GPUs to load what they load now.
std::vector<std::vector<bool>> images_to_keep(const Binary& binary, const Keeping& options);

}  // namespace gpuship::compat
