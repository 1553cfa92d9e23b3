#pragma once

#include "compat/vendor.h"

namespace gpuship::compat {

const VendorRules& amd_rules();

// Only for other generations, or for later chips of the device's own. Matrix instructions differ
// between gfx9, gfx11 and gfx12, and grow within each.
bool is_for_other_chips(const Module& module, const Device& device);

}  // namespace gpuship::compat
