#include "findings/vendor.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "compat/nvidia.h"
#include "findings/reasons.h"

namespace gpuship::findings {
namespace {

using compat::Library;
using compat::TooOld;

// The fewest targets that give each GPU machine code: sm_100 serves 10.3 too.
std::vector<const Device*> targets_for(std::vector<const Device*> gpus) {
  std::ranges::stable_sort(gpus, {}, &Device::sm);
  std::vector<const Device*> needed;
  for (const Device* gpu : gpus) {
    if (std::ranges::none_of(needed, [&](const Device* earlier) {
          return compat::fits({.kind = ImageKind::cubin, .target = {earlier->sm}}, *gpu);
        })) {
      needed.push_back(gpu);
    }
  }
  return needed;
}

std::string toolkit_advice(const Device& gpu, Version toolkit) {
  if (gpu.last_cuda && toolkit > *gpu.last_cuda) {
    return fmt::format(" sm_{} takes CUDA {} or older; this was built with {}.", gpu.sm,
                       gpu.last_cuda->text(), toolkit.text());
  }
  const std::optional<Version> first = gpu.first_compiler ? gpu.first_compiler : gpu.first_cuda;
  if (first && toolkit < *first) {
    return fmt::format(" sm_{} takes CUDA {} or newer; this was built with {}.", gpu.sm,
                       first->text(), toolkit.text());
  }
  return {};
}

class Nvidia : public VendorWords {
 public:
  std::string_view name() const override { return "NVIDIA"; }
  std::string_view toolkit() const override { return "CUDA"; }
  std::string_view specific_targets() const override { return "a or f targets"; }

  std::string last_release_for(const Device& gpu) const override {
    return fmt::format("Branch {}", gpu.last_driver.value_or(0));
  }

  std::string add_targets(const Library& library, const std::vector<const Module*>& /*modules*/,
                          const Devices& gpus, std::string_view scope) const override {
    std::vector<std::string> nvcc;
    std::vector<std::string> cmake;
    std::vector<std::string> torch;
    std::string advice;
    for (const Device* gpu : targets_for(gpus)) {
      nvcc.push_back(fmt::format("-gencode=arch=compute_{0},code=sm_{0}", gpu->sm));
      cmake.push_back(fmt::format("{}-real", gpu->sm));
      torch.push_back(capability_text(gpu->sm));
      if (library.toolkit) advice += toolkit_advice(*gpu, *library.toolkit);
    }
    return fmt::format(
        "Add {} to CMAKE_CUDA_ARCHITECTURES, {} to TORCH_CUDA_ARCH_LIST, or {} to nvcc{}.{}",
        join(cmake, ";"), join(torch, ";"), join(nvcc, " "), scope, advice);
  }

  Demand demand_of(const TooOld& old, const Library& library,
                   const catalog::Catalog& catalog) const override {
    return {.driver = compat::oldest_driver({.release = old.needed, .windows = library.windows},
                                            catalog)};
  }

  void describe_too_old(const TooOld& old, const Library& library, const std::string& fails,
                        const catalog::Catalog& catalog, Finding& finding) const override {
    using Kind = compat::Need::Kind;
    if (old.what == TooOld::What::last_driver_of_gpu) {
      finding.message =
          fmt::format("With drivers that end at CUDA {}, {}; that takes CUDA {} ({}).", old.version,
                      fails, old.needed.text(), describe(old.need));
      finding.fix = fmt::format("Ship a build made with CUDA {}, or drop this GPU.", old.version);
      return;
    }
    const std::optional<DriverVersion> driver = demand_of(old, library, catalog).driver;
    const std::string needed = driver ? "driver " + driver->text() : "a newer driver";
    finding.message = fmt::format("On driver {}, {}; that takes {} ({}).", old.version, fails,
                                  needed, describe(old.need));
    const Kind kind = old.need.kind;
    const std::string require = fmt::format("Require {}", needed);
    if (kind == Kind::ptx_isa || kind == Kind::future_ptx_isa) {
      finding.users_see =
          R"(CUDA error 222, "the provided PTX was compiled with an unsupported toolchain")";
      finding.fix += fmt::format(" Then no PTX is compiled. Or else require {}.", needed);
    } else if (kind == Kind::zstd || kind == Kind::concat_pack) {
      finding.users_see = R"(CUDA error 200, "device kernel image is invalid")";
      finding.fix = require + ", or build with --compress-mode=speed and without --concat.";
    } else if (kind == Kind::cuda_runtime) {
      finding.users_see =
          R"(CUDA error 35, "CUDA driver version is insufficient for CUDA runtime version")";
      finding.fix =
          fmt::format("{}, or ship a build made with CUDA {}.", require, old.needed.major - 1);
    } else {
      finding.users_see = R"(CUDA error 100, "no CUDA-capable device is detected")";
      finding.fix = require + "; no build can change this.";
    }
  }
};

}  // namespace

const VendorWords& nvidia_words() {
  static const Nvidia words;
  return words;
}

std::string widen_to_family(const std::vector<const Module*>& modules,
                            const std::vector<const Device*>& gpus) {
  std::set<std::string> families;
  std::set<std::string> siblings;
  for (const Device* gpu : gpus) {
    siblings.insert(fmt::format("sm_{}a", gpu->sm));
    for (const Module* module : modules) {
      for (const Image& image : module->images) {
        if (image.target.sm / 10 == gpu->sm / 10) {
          families.insert(fmt::format("sm_{}f", image.target.sm));
        }
      }
    }
  }
  return fmt::format(
      "Build these sources for {} (CUDA 12.9 or newer), add {}, or check that host code tests for "
      "the exact capability.",
      in_words({families.begin(), families.end()}), in_words({siblings.begin(), siblings.end()}));
}

}  // namespace gpuship::findings
