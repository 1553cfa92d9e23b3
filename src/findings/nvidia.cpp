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

// "CUDA 12.9 or older, since 13.0 cannot build for sm_70"; empty if the toolkit that built it will
// do.
std::string other_toolkit(const Device& gpu, std::optional<Version> toolkit) {
  const std::optional<Version> first = gpu.first_compiler ? gpu.first_compiler : gpu.first_cuda;
  const bool too_new = toolkit && gpu.last_cuda && toolkit > gpu.last_cuda;
  const std::optional<Version> limit = too_new ? gpu.last_cuda : first;
  if (!toolkit || !limit || (!too_new && toolkit >= limit)) return {};
  return fmt::format("CUDA {} or {}, since {} cannot build for sm_{}", limit->text(),
                     too_new ? "older" : "newer", toolkit->text(), gpu.sm);
}

// One clause for those that are too old for the toolkit, and one for those that are too new.
std::vector<std::string> other_toolkits(const Devices& gpus, std::optional<Version> toolkit) {
  const Devices sorted = targets_for(gpus);
  std::vector<std::string> clauses;
  for (const Device* gpu : {sorted.front(), sorted.back()})
    add_once(clauses, other_toolkit(*gpu, toolkit));
  std::erase(clauses, "");
  return clauses;
}

std::string forward_compatibility(const TooOld& old, const Library& library, const Devices& gpus) {
  std::vector<std::string> names;
  for (const Device* gpu : gpus) {
    if (gpu->takes_forward_driver == true) add_once(names, gpu->label);
  }
  if (names.empty() || library.windows || old.need.is_of_gpu()) return {};
  return fmt::format(
      " On {}, NVIDIA's forward compatibility package cuda-compat-{}-{} can stand in for that "
      "driver, if it supports the branch that is installed.",
      in_words(names), old.needed.major, old.needed.minor);
}

class Nvidia : public VendorWords {
 public:
  std::string_view name() const override { return "NVIDIA"; }
  std::string_view toolkit() const override { return "CUDA"; }

  std::string last_release_for(const Device& gpu) const override {
    return fmt::format("Branch {}", gpu.last_driver.value_or(0));
  }

  std::string add_targets(const Library& library, const std::vector<const Module*>& modules,
                          const Devices& gpus, std::string_view scope) const override {
    const auto is_specific = [](const Module* module) {
      return compat::is_architecture_specific(*module);
    };
    if (!modules.empty() && std::ranges::all_of(modules, is_specific)) {
      return "Give this GPU another path in host code, and accept the gap with --accept REASON. "
             "Sources for a or f targets alone seldom compile for others.";
    }
    std::vector<std::string> nvcc;
    std::vector<std::string> cmake;
    std::vector<std::string> torch;
    for (const Device* gpu : targets_for(gpus)) {
      nvcc.push_back(fmt::format("-gencode=arch=compute_{0},code=sm_{0}", gpu->sm));
      cmake.push_back(fmt::format("{}-real", gpu->sm));
      torch.push_back(capability_text(gpu->sm));
    }
    const std::vector<std::string> toolkits = other_toolkits(gpus, library.toolkit);
    return fmt::format(
        "{}dd {} to CMAKE_CUDA_ARCHITECTURES, {} to TORCH_CUDA_ARCH_LIST, or {} to nvcc{}.{}",
        toolkits.empty() ? "A" : "Build with " + join(toolkits, ", and with ") + ". Then a",
        join(cmake, ";"), join(torch, ";"), join(nvcc, " "), scope,
        std::ranges::any_of(modules, is_specific)
            ? " Leave out the sources for a or f targets alone."
            : "");
  }

  std::string other_release(const Library& library, const std::string& what,
                            const Devices& gpus) const override {
    if (const auto toolkits = other_toolkits(gpus, library.toolkit); !toolkits.empty())
      return fmt::format("Install a build of {} for {}.", what, join(toolkits, ", or for "));
    std::vector<std::string> capabilities;
    for (const Device* gpu : gpus) add_once(capabilities, gpu->architecture());
    return fmt::format("Install a release or a build of {} that supports compute capability {}.",
                       what, in_words(capabilities));
  }

  std::string newer_software(const TooOld& old, const Library& library, const std::string& what,
                             const Devices& gpus, const catalog::Catalog& catalog) const override {
    if (old.what == TooOld::What::last_driver_of_gpu)
      return fmt::format("Install a build of {} for CUDA {} or older.", what, old.version);
    const std::optional<DriverVersion> driver = demand_of(old, library, catalog).driver;
    std::string fix = driver ? fmt::format("Install driver {} or newer", driver->text())
                             : "Install a newer driver";
    if (old.need.kind == compat::Need::Kind::cuda_runtime) {
      fix += fmt::format(", or a build of {} for CUDA {}", what, old.needed.major - 1);
    } else if (!old.need.is_of_gpu()) {
      fix += fmt::format(", or a build of {} for a CUDA before {}", what, old.needed.text());
    }
    return fix + "." + forward_compatibility(old, library, gpus);
  }

  Demand demand_of(const TooOld& old, const Library& library,
                   const catalog::Catalog& catalog) const override {
    return {.driver = compat::oldest_driver({.release = old.needed, .windows = library.windows},
                                            catalog)};
  }

  void describe_too_old(const TooOld& old, const Library& library, const std::string& fails,
                        const Devices& gpus, const catalog::Catalog& catalog,
                        Finding& finding) const override {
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
    finding.fix += forward_compatibility(old, library, gpus);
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
