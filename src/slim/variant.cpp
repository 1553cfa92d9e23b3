#include "slim/variant.h"

#include <algorithm>

#include "compat/evaluate.h"
#include "compat/needed_images.h"
#include "compat/select.h"
#include "compat/variant.h"

namespace gpuship::slim {
namespace {

bool would_lose_code(const Device& gpu, const Binary& binary,
                     const std::vector<Device>& kept_gpus) {
  const std::vector<std::vector<bool>> kept = compat::images_to_keep(binary, {.gpus = kept_gpus});
  for (std::size_t index = 0; index < kept.size(); ++index) {
    const Module& module = binary.modules[index];
    Module rest{.vendor = module.vendor, .role = module.role};
    for (std::size_t each = 0; each < module.images.size(); ++each) {
      const Image& image = module.images[each];
      if (kept[index][each]) rest.images.push_back({image.kind, image.target});
    }
    if (module.role != Role::prelink && loads(compat::select(module, gpu).load) &&
        !loads(compat::select(rest, gpu).load))
      return true;
  }
  return false;
}

}  // namespace

std::vector<Device> with_implied_gpus(std::vector<Device> gpus, const Inventory& inventory,
                                      const catalog::Catalog& catalog) {
  for (const Device& gpu :
       compat::gpus_offered(compat::with_gpus({}, gpus), inventory.binaries, catalog)) {
    if (std::ranges::any_of(
            inventory.binaries,
            [&](const Binary& binary) { return would_lose_code(gpu, binary, gpus); }) &&
        compat::verdicts(inventory, {gpu}, true, catalog).results.front().judgement.verdict !=
            compat::Verdict::none)
      gpus.push_back(gpu);
  }
  return gpus;
}

std::optional<std::string> narrowed_variant(std::string_view text, std::vector<Binary> binaries,
                                            const Context& context) {
  const python::WheelVariant old = python::read_variant(text);
  // The null variant is the one for machines that no other fits.
  if (old.properties.empty() || binaries.empty()) return std::nullopt;
  python::Properties properties = old.properties;
  if (std::vector<Device> gpus = context.options.gpus; !gpus.empty()) {
    std::erase_if(gpus, [&](const Device& gpu) {
      return compat::offer_to(gpu, old.properties) == compat::Offer::none;
    });
    properties = compat::with_gpus(properties, gpus.empty() ? context.options.gpus : gpus);
  }
  const std::vector<Device> named = compat::gpus_offered(properties, binaries, context.catalog);
  const Inventory after{.binaries = std::move(binaries)};
  if (!named.empty())
    properties = compat::with_drivers(
        properties, compat::verdicts(after, named, true, context.catalog).results);
  const std::string revised = python::write_variant({old.label, properties}, text);
  return revised == python::write_variant(old, text) ? std::nullopt : std::optional(revised);
}

}  // namespace gpuship::slim
