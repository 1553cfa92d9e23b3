#include "findings/vendor.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "findings/reasons.h"

namespace gpuship::findings {
namespace {

using compat::Library;
using compat::TooOld;

// The override is decimal: gfx1030 is 10.3.0.
std::string workaround(const Device& gpu, const std::vector<const Module*>& modules) {
  Device posing = gpu;
  posing.amd = {.chip = gpu.stand_in};
  const std::string_view chip = gpu.stand_in;
  if (chip.size() < 6 || !std::ranges::all_of(modules, [&](const Module* module) {
        return compat::loads(compat::select(*module, posing).load);
      }))
    return {};
  return fmt::format(
      " Until then, users of {} can try HSA_OVERRIDE_GFX_VERSION={}.{}.{}, which passes it off as "
      "{}; that is a workaround, and nothing checks that the code suits the chip.",
      gpu.amd.chip, chip.substr(3, chip.size() - 5), chip[chip.size() - 2],
      parse_number(chip.substr(chip.size() - 1), 16).value_or(0), chip);
}

// clang wants all of a chip's targets to name the same features.
std::string target_for(const Device& gpu, const std::vector<const Module*>& modules) {
  Target target{.chip = gpu.amd.chip};
  for (const Module* module : modules) {
    for (const Image& image : module->images) {
      for (const auto feature : {&Target::sramecc, &Target::xnack}) {
        const Feature built = image.target.*feature;
        if (image.target.chip != target.chip || built == Feature::any) continue;
        const Feature other = built == Feature::on ? Feature::off : Feature::on;
        target.*feature = gpu.amd.*feature == Feature::any ? other : gpu.amd.*feature;
      }
    }
  }
  return target_name(ImageKind::amdgpu, target);
}

class Amd : public VendorWords {
 public:
  std::string_view name() const override { return "AMD"; }
  std::string_view toolkit() const override { return "ROCm"; }

  std::string last_release_for(const Device& gpu) const override {
    return "ROCm " + gpu.last_rocm.value_or(Version()).text();
  }

  std::string add_targets(const Library& library, const std::vector<const Module*>& modules,
                          const Devices& gpus, std::string_view scope) const override {
    std::vector<std::string> chips;
    std::string advice;
    for (const Device* gpu : gpus) {
      const std::string target = target_for(*gpu, modules);
      if (std::ranges::count(chips, target) > 0) continue;
      chips.push_back(target);
      if (!library.windows) advice += workaround(*gpu, modules);
    }
    return fmt::format(
        "Add {} to GPU_TARGETS, CMAKE_HIP_ARCHITECTURES or PYTORCH_ROCM_ARCH, or --offload-arch={} "
        "to hipcc{}.{}",
        join(chips, ";"), join(chips, " --offload-arch="), scope, advice);
  }

  std::string other_release(const Library& library, const std::string& what,
                            const Devices& gpus) const override {
    std::vector<std::string> chips;
    std::string advice;
    for (const Device* gpu : gpus) {
      add_once(chips, gpu->amd.chip);
      if (!library.windows) advice += workaround(*gpu, modules_of(library));
    }
    return fmt::format("Install a build of {} that has code for {}.{}", what, in_words(chips),
                       advice);
  }

  std::string newer_software(const TooOld& old, const Library& /*library*/, const std::string& what,
                             const Devices& /*gpus*/,
                             const catalog::Catalog& /*catalog*/) const override {
    if (old.what == TooOld::What::linked_runtime)
      return fmt::format("Install a build of {} for ROCm {} or newer.", what, old.needed.text());
    return fmt::format("Install ROCm {} or newer{}.", old.needed.text(),
                       old.need.is_of_gpu()
                           ? ""
                           : fmt::format(", or a build of {} for the ROCm that you have", what));
  }

  Demand demand_of(const TooOld& old, const Library& /*library*/,
                   const catalog::Catalog& /*catalog*/) const override {
    return {.rocm = old.needed};
  }

  void describe_too_old(const TooOld& old, const Library& /*library*/, const std::string& fails,
                        const Devices& /*gpus*/, const catalog::Catalog& /*catalog*/,
                        Finding& finding) const override {
    using Kind = compat::Need::Kind;
    const bool linked = old.what == TooOld::What::linked_runtime;
    finding.message = fmt::format("{} ROCm {}, {}; that takes ROCm {} ({}).",
                                  linked ? "With the HIP runtime that it links, of" : "On",
                                  old.version, fails, old.needed.text(), describe(old.need));
    if (old.need.kind == Kind::hip_runtime)
      finding.users_see = "the HIP runtime library of that version is not found";
    finding.fix = (linked ? "Link against ROCm " : "Require ROCm ") + old.needed.text();
    if (old.need.kind == Kind::compressed_bundle) {
      finding.fix += ", or build without --offload-compress.";
    } else if (old.need.kind == Kind::kpack_search) {
      finding.fix += ", or leave out the kpack archives that hold only some of the modules.";
    } else if (old.need.is_of_gpu()) {
      finding.fix += "; no build can change this.";
    } else {
      finding.fix += ", or build with the oldest ROCm that you support, for the exact chip.";
    }
  }
};

}  // namespace

const VendorWords& amd_words() {
  static const Amd words;
  return words;
}

}  // namespace gpuship::findings
