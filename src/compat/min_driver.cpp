#include "compat/min_driver.h"

#include <algorithm>

#include "compat/vendor.h"

namespace gpuship::compat {

void Requirement::raise_to(const Requirement& other) {
  // The need that is kept is what makes it inexact, or else what makes it highest.
  if (exact == other.exact ? other.release > release : !other.exact) need = other.need;
  release = std::max(release, other.release);
  windows = windows || other.windows;
  exact = exact && other.exact;
}

Requirement gpu_requirement(const Device& device) {
  if (device.first_rocm) return {*device.first_rocm, {Need::Kind::first_rocm}};
  if (device.first_cuda) return {*device.first_cuda, {Need::Kind::first_driver}};
  return {.need = {Need::Kind::unknown_gpu}, .exact = false};
}

Requirement runtime_requirement(Vendor vendor, unsigned major) {
  return {{major, 0}, {rules_of(vendor).runtime().need, {major, 0}}};
}

Requirement image_requirement(const Image& image, const catalog::Catalog& catalog) {
  return rules_of(vendor_of(image.target)).requirement_of(image, catalog);
}

Minimum minimum_for(const Requirement& requirement, const Device& device,
                    const catalog::Catalog& catalog) {
  return rules_of(device.vendor).minimum_for(requirement, device, catalog);
}

}  // namespace gpuship::compat
