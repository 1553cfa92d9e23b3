#pragma once

#include "compat/min_driver.h"
#include "policy/policy.h"

namespace gpuship::policy {

// What a GPU is judged on: what was `named`, or else what is installed, or else the policy's
// newest. That is no limit for a GPU that needs a newer one by itself, and no claim that it still
// supports an old one.
compat::Software software_for(const Device& gpu, const compat::Software& named,
                              const Settings& limits, const catalog::Catalog& catalog);

// The user gave a driver or a ROCm for it, and it is not judged on a newer one.
bool is_on_stated_software(const Device& gpu, const compat::Software& named, const Settings& limits,
                           const catalog::Catalog& catalog);

}  // namespace gpuship::policy
