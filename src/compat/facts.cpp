#include "compat/facts.h"

#include <algorithm>

#include "compat/vendor.h"

namespace gpuship::compat {

Outcome outcome_of(const Module& module, const Device& device, const catalog::Catalog& catalog) {
  const Selection selection = select(module, device);
  Outcome outcome{.load = selection.load,
                  .obstacle = selection.obstacle,
                  .image = selection.image,
                  .disputed = selection.disputed != nullptr};
  if (outcome.disputed) outcome.requirement = image_requirement(*selection.disputed, catalog);
  if (const Image* image = selection.image) {
    outcome.requirement = image_requirement(*image, catalog);
    outcome.without_kernels = image->without_kernels && module.content == Content::kernels;
    if (image->kind == ImageKind::ptx) outcome.ptx_bytes = image->decoded_bytes;
  }
  return outcome;
}

std::vector<Outcome> outcomes_on(const Library& library, const Device& device,
                                 const catalog::Catalog& catalog) {
  std::vector<Outcome> outcomes = rules_of(library.vendor).outcomes_on(library, device, catalog);
  for (Outcome& outcome : outcomes) {
    if (library.runtime_major != 0) {
      // First, so that it is the need that is named when an image needs no more than it does.
      Requirement requirement = runtime_requirement(library.vendor, library.runtime_major);
      requirement.raise_to(outcome.requirement);
      outcome.requirement = requirement;
    }
    outcome.requirement.windows = library.windows;
  }
  return outcomes;
}

bool has_host_picked_code(const Library& library, const Device& device) {
  return std::ranges::any_of(library.host_picked, [&](const Module* module) {
    return select(*module, device).load == Load::native;
  });
}

}  // namespace gpuship::compat
