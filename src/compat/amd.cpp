// How HIP picks one code object of a bundle, and which ROCm releases can load it.
//
// Code runs only on its own chip, and only in the xnack and sramecc modes that it names. HIP takes
// the first entry for the chip, or else for the chip's generic target, or else SPIR-V, which it
// compiles. docs/amd.md has the sources.
#include "compat/amd.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "compat/catalog/software.h"

namespace gpuship::compat {
namespace {

bool agrees(Feature built, Feature device) {
  return built == Feature::any || device == Feature::any || built == device;
}

bool fits_in_mode(const Image& image, const Device& device, const Target& mode) {
  const Target& target = image.target;
  if (target.chip == "amdgcnspirv") return true;
  return (target.chip == mode.chip || target.chip == device.generic) &&
         agrees(target.sramecc, mode.sramecc) && agrees(target.xnack, mode.xnack);
}

Selection take(const Image& image) {
  if (!image.not_understood.empty())
    return Selection::unknown({Obstacle::Kind::not_understood, image.not_understood});
  if (image.kind == ImageKind::bitcode) return Selection::unknown({Obstacle::Kind::bitcode});
  if (image.ccob_version == 1) return Selection::unknown({Obstacle::Kind::bundle_v1});
  if (image.code_object_version == 2) return Selection::unknown({Obstacle::Kind::code_object_v2});
  return {image.kind == ImageKind::spirv ? Load::jit : Load::native, &image};
}

Selection select_in_mode(const Module& module, const Device& device, const Target& mode) {
  for (const std::string& chip : {mode.chip, device.generic, std::string("amdgcnspirv")}) {
    for (const Image& image : module.images) {
      if (image.target.chip == chip && fits_in_mode(image, device, mode)) return take(image);
    }
  }
  for (const Image& image : module.images) {
    if (image.target.chip == "unknown") return take(image);
    if (!device.first_rocm && image.target.chip.ends_with("-generic"))
      return Selection::unknown({Obstacle::Kind::generic_target_unknown});
  }
  const auto same_chip = std::ranges::find(module.images, mode.chip,
                                           [](const Image& image) { return image.target.chip; });
  if (same_chip == module.images.end()) return {};
  return {.obstacle = {Obstacle::Kind::other_mode, target_name(*same_chip),
                       target_name(ImageKind::amdgpu, device.amd)}};
}

std::vector<Feature> modes(Feature feature) {
  return feature == Feature::any ? std::vector{Feature::off, Feature::on} : std::vector{feature};
}

// The archive that fits the GPU most closely lacks the module. Early loaders look no further.
bool is_hidden_in_kpack(const Module& module, const Device& device) {
  const auto fit = [&](const Target& target) {
    if (!fits_in_mode({.target = target}, device, device.amd)) return -1;
    return (target.chip == device.amd.chip ? 4 : 0) + (target.sramecc != Feature::any ? 2 : 0) +
           (target.xnack != Feature::any ? 1 : 0);
  };
  int best = -1;
  for (const Image& image : module.images) best = std::max(best, fit(image.target));
  return std::ranges::any_of(module.kpack_gaps, [&](const Target& gap) { return fit(gap) > best; });
}

// None if the tables do not know the feature.
Requirement feature_requirement(const std::string& feature, Need::Kind kind,
                                const catalog::Catalog& catalog) {
  const auto found = catalog.rocm_features.find(feature);
  if (found == catalog.rocm_features.end()) return {};
  return {found->second, {.kind = kind, .feature = feature}};
}

// Each major of HIP's runtime has another library name, so installing a newer ROCm does not help.
void hold_against_runtime(unsigned major, Outcome& outcome) {
  if (major == 0 || outcome.image == nullptr || outcome.requirement.release.major <= major) return;
  if (outcome.image->ccob_version == 3 && major == 6) {
    outcome = Outcome::unknown({Obstacle::Kind::bundle_v3_on_rocm6});
  } else {
    outcome.old_runtime = major;
  }
}

class Amd : public VendorRules {
 public:
  Runtime runtime() const override { return {"amdhip64", Need::Kind::hip_runtime}; }

  bool fits(const Image& image, const Device& device) const override {
    return fits_in_mode(image, device, device.amd);
  }

  // A real GPU has a definite mode. Where we do not know it, the answer must hold in each.
  Selection select(const Module& module, const Device& device) const override {
    std::optional<Selection> agreed;
    Target mode = device.amd;
    for (const Feature sramecc : modes(device.amd.sramecc)) {
      for (const Feature xnack : modes(device.amd.xnack)) {
        mode.sramecc = sramecc;
        mode.xnack = xnack;
        Selection selection = select_in_mode(module, device, mode);
        if (agreed && loads(agreed->load) != loads(selection.load)) {
          return Selection::unknown(
              {Obstacle::Kind::mode_unknown, target_name(ImageKind::amdgpu, mode)},
              loads(selection.load) ? selection.image : agreed->image);
        }
        if (!agreed || selection.load > agreed->load) agreed = std::move(selection);
      }
    }
    return agreed.value_or(Selection());
  }

  std::vector<Load> reach(const Module& module, const catalog::Catalog& catalog) const override {
    std::vector<Load> by_chip;
    by_chip.reserve(catalog.chips.size());
    for (const catalog::Chip& chip : catalog.chips)
      by_chip.push_back(compat::select(module, catalog.device(chip.target)).load);
    return by_chip;
  }

  std::vector<Outcome> outcomes_on(const Library& library, const Device& device,
                                   const catalog::Catalog& catalog) const override {
    std::vector<Outcome> outcomes;
    outcomes.reserve(library.parts.size());
    for (const Part& part : library.parts) {
      Outcome& outcome = outcomes.emplace_back(
          part.module->role == Role::kpack_ref ? Outcome::unknown({Obstacle::Kind::kpack_elsewhere})
                                               : outcome_of(*part.module, device, catalog));
      if (outcome.image != nullptr && is_hidden_in_kpack(*part.module, device)) {
        outcome.requirement.raise_to(feature_requirement("code behind a closer kpack archive",
                                                         Need::Kind::kpack_search, catalog));
      }
      hold_against_runtime(library.runtime_major, outcome);
    }
    return outcomes;
  }

  Requirement requirement_of(const Image& image, const catalog::Catalog& catalog) const override {
    Requirement requirement;
    const auto need = [&](const std::string& feature, Need::Kind kind = Need::Kind::rocm_feature) {
      requirement.raise_to(feature_requirement(feature, kind, catalog));
    };
    if (image.target.chip.ends_with("-generic")) need("generic target");
    if (image.kind == ImageKind::spirv) need("SPIR-V");
    need(fmt::format("code object v{}", image.code_object_version));
    need(fmt::format("compressed bundle v{}", image.ccob_version), Need::Kind::compressed_bundle);
    if (image.in_kpack) need("kpack archives");
    return requirement;
  }

  Minimum minimum_for(const Requirement& requirement, const Device& /*device*/,
                      const catalog::Catalog& /*catalog*/) const override {
    if (!requirement.exact) return {requirement};
    return {.requirement = requirement,
            .rocm = requirement.release,
            .release = {Release::Kind::rocm, requirement.release.text()}};
  }

  std::optional<bool> meets(const Software& software, const Requirement& requirement,
                            const Device& /*device*/,
                            const catalog::Catalog& /*catalog*/) const override {
    return !software.rocm || *software.rocm >= requirement.release;
  }

  std::string version_in(const Software& software) const override {
    return software.rocm ? catalog::rocm_text(*software.rocm) : "";
  }

  bool has_dropped(const Software& software, const Device& device) const override {
    return software.rocm && device.last_rocm && *software.rocm > *device.last_rocm;
  }
};

}  // namespace

const VendorRules& amd_rules() {
  static const Amd rules;
  return rules;
}

bool is_for_other_chips(const Module& module, const Device& device) {
  const auto generation = [](std::string_view chip) {
    return chip.substr(0, chip.starts_with("gfx1") ? 5 : 4);
  };
  return !module.images.empty() && std::ranges::all_of(module.images, [&](const Image& image) {
    return generation(image.target.chip) != generation(device.amd.chip) ||
           image.target.chip > device.amd.chip;
  });
}

}  // namespace gpuship::compat
