#include "compat/claims.h"

#include <algorithm>

namespace gpuship::compat {

using catalog::Claim;

// 9.0 is met by sm_90a, which serves the same GPU, but 9.0a is not met by sm_90.
bool ClaimCheck::is_met_by(const Claim& claim, const Image& image) const {
  if (loose_) return image.kind == ImageKind::cubin && compat::fits(image, device_for(claim));
  const bool relocatable = claim.kind == ImageKind::amdgpu && image.kind == ImageKind::bitcode;
  if (image.kind != claim.kind && !relocatable) return false;
  return image.target == claim.target ||
         (claim.kind == ImageKind::cubin && claim.target == Target{image.target.sm});
}

bool ClaimCheck::is_met_by(const Claim& claim, const Module& module) const {
  return std::ranges::any_of(module.images,
                             [&](const Image& image) { return is_met_by(claim, image); });
}

std::vector<Lack> ClaimCheck::lacks(const Claim& claim, const Intent& intent) const {
  const Library& library = intent.library();
  const Device device = device_for(claim);
  const std::vector<Outcome> outcomes = outcomes_on(library, device, catalog_);
  const bool any_loads = std::ranges::any_of(
      outcomes, [](const Outcome& outcome) { return outcome.load != Load::missing; });
  const std::vector<Classification> parts =
      any_loads ? classify(intent, outcomes, device, false)
                : std::vector<Classification>(outcomes.size(), {Gap::mistake});
  std::vector<Lack> lacks(outcomes.size());
  for (std::size_t index = 0; index < lacks.size(); ++index) {
    const bool met = is_met_by(claim, *library.parts[index].module);
    // The sources had the target, and their device link did not.
    if (met && claim.kind == ImageKind::cubin && outcomes[index].relinked)
      lacks[index] = Lack::doubtful;
    if (!met) lacks[index] = lack_of(claim, outcomes[index], parts[index]);
  }
  return lacks;
}

Device ClaimCheck::device_for(const Claim& claim) const {
  return claim.target.chip.empty() ? catalog_.device(claim.target.sm)
                                   : catalog_.device(claim.target);
}

Lack ClaimCheck::lack_of(const Claim& claim, const Outcome& outcome,
                         const Classification& part) const {
  if (part.gap == Gap::deliberate) return Lack::none;
  if (outcome.load == Load::missing) return part.gap == Gap::mistake ? Lack::plain : Lack::doubtful;
  if (!part.counts || (loose_ && outcome.load == Load::jit)) return Lack::none;
  // Other code stands in for it, unless what is missing is PTX for the GPUs to come.
  const bool stood_in = (claim.kind == ImageKind::ptx) == (outcome.load == Load::jit);
  return stood_in || claim.target.variant != Variant::plain ? Lack::doubtful : Lack::plain;
}

}  // namespace gpuship::compat
