#include "compat/vendor.h"

#include "compat/amd.h"
#include "compat/nvidia.h"

namespace gpuship::compat {

const VendorRules& rules_of(Vendor vendor) {
  switch (vendor) {
    case Vendor::amd:
      return amd_rules();
    case Vendor::nvidia:
      break;
  }
  return nvidia_rules();
}

}  // namespace gpuship::compat
