#include "compat/select.h"

#include "compat/vendor.h"

namespace gpuship::compat {

bool fits(const Image& image, const Device& device) {
  return vendor_of(image.target) == device.vendor && rules_of(device.vendor).fits(image, device);
}

Selection select(const Module& module, const Device& device) {
  if (module.vendor != device.vendor) return {};
  Selection selection = rules_of(device.vendor).select(module, device);
  if (selection.load != Load::missing || !module.original) return selection;
  const Selection earlier = select(*module.original, device);
  return earlier.load == Load::missing ? earlier
                                       : Selection{.obstacle = {Obstacle::Kind::slimmed_away}};
}

}  // namespace gpuship::compat
