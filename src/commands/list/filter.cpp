#include "commands/list/filter.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "compat/catalog/gpu_names.h"
#include "formats/object/demangle.h"

namespace gpuship::list {
Filter::Filter(const std::vector<std::string>& targets, const std::vector<std::string>& names) {
  for (const std::string& typed : catalog::split_lists(targets)) {
    const std::string lower = lower_case(typed);
    std::string_view text = lower;
    Wanted wanted;
    if (const auto amd = parse_target_id(text);
        amd && (text.starts_with("gfx") || text == "amdgcnspirv")) {
      targets_.push_back({.target = *amd});
      continue;
    }
    if (text.starts_with("sm")) wanted.kind = ImageKind::cubin;
    if (text.starts_with("compute")) wanted.kind = ImageKind::ptx;
    if (strip_prefix(text, "lto_")) wanted.kind = ImageKind::lto;
    const std::optional<unsigned> sm = catalog::parse_capability(text);
    if (!sm) {
      throw CommandError(
          "\"{}\" is no target; write sm_90, sm_90a, compute_80, lto_80, 90 or gfx942", typed);
    }
    wanted.target.sm = *sm;
    if (text.ends_with('a')) wanted.target.variant = Variant::specific;
    if (text.ends_with('f')) wanted.target.variant = Variant::family;
    targets_.push_back(wanted);
  }
  for (const std::string& name : names) names_.push_back("*" + lower_case(name) + "*");
}

bool Filter::passes(const Image& image) const {
  return targets_.empty() || std::ranges::any_of(targets_, [&](const Wanted& wanted) {
           const auto same = [](Feature asked, Feature built) {
             return asked == Feature::any || asked == built;
           };
           return wanted.kind.value_or(image.kind) == image.kind &&
                  wanted.target.chip == image.target.chip &&
                  same(wanted.target.xnack, image.target.xnack) &&
                  same(wanted.target.sramecc, image.target.sramecc) &&
                  wanted.target.sm == image.target.sm &&
                  (wanted.target.variant == Variant::plain || wanted.target == image.target);
         });
}

bool Filter::passes(std::string_view kernel) const {
  const auto any_matches = [&](const std::string& text) {
    return std::ranges::any_of(names_,
                               [&](const std::string& name) { return matches_glob(name, text); });
  };
  return names_.empty() || any_matches(lower_case(kernel)) ||
         any_matches(lower_case(object::demangle(kernel)));
}

bool Filter::has_passing_kernel(const Image& image) const {
  return image.kernels && std::ranges::any_of(*image.kernels, [&](const Kernel& kernel) {
           return passes(kernel.name);
         });
}

void Filter::apply(Inventory& inventory) const {
  if (targets_.empty() && names_.empty()) return;
  std::unordered_map<std::string_view, bool> known;
  const auto fails = [&](const Kernel& kernel) {
    const auto [entry, is_new] = known.try_emplace(kernel.name);
    if (is_new) entry->second = passes(kernel.name);
    return !entry->second;
  };
  for (Binary& binary : inventory.binaries) {
    for (Module& module : binary.modules) {
      for (Image& image : module.images) {
        if (filters_names() && image.kernels) std::erase_if(*image.kernels, fails);
      }
      std::erase_if(module.images, [&](const Image& image) {
        return !passes(image) || (filters_names() && (!image.kernels || image.kernels->empty()));
      });
    }
    std::erase_if(binary.modules, [](const Module& module) { return module.images.empty(); });
  }
  std::erase_if(inventory.binaries, [](const Binary& binary) { return binary.modules.empty(); });
}

}  // namespace gpuship::list
