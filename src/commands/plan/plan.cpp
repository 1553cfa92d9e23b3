#include "commands/plan/plan.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "compat/catalog/arch_list.h"
#include "compat/catalog/software.h"
#include "compat/nvidia.h"
#include "compat/select.h"
#include "findings/reasons.h"

namespace gpuship::plan {
namespace {

constexpr Version kFirstWithCompressMode{12, 8};
constexpr Version kFirstWithOffloadCompress{6, 2};

std::optional<Version> first_toolkit(const Device& gpu) {
  if (gpu.vendor == Vendor::amd) return gpu.first_rocm;
  return gpu.first_compiler ? gpu.first_compiler : gpu.first_cuda;
}

Target target_of(const Device& gpu) {
  if (gpu.vendor == Vendor::amd) return {.chip = gpu.amd.chip};
  return {gpu.sm, gpu.variants.empty() ? Variant::plain : gpu.variants.front()};
}

// The lowest named capability of its major, unless it was named with a suffix. Jetson parts and `a`
// targets share machine code with no other, and nvcc refuses an `f` target beside its plain one.
Device base_of(const Device& gpu, const std::vector<Device>& gpus) {
  if (gpu.vendor == Vendor::amd || target_of(gpu).variant != Variant::plain) return gpu;
  const auto rank = [](const Device& each) {
    return std::pair(each.sm, target_of(each).variant == Variant::plain);
  };
  const Device* base = &gpu;
  for (const Device& other : gpus) {
    const bool shares =
        other.sm == gpu.sm || (!gpu.jetson && !other.jetson && other.sm / 10 == gpu.sm / 10);
    if (shares && target_of(other).variant != Variant::specific && rank(other) < rank(*base))
      base = &other;
  }
  return *base;
}

void choose_ptx(Plan& plan, bool windows, const catalog::Catalog& catalog) {
  for (const Target& target : plan.targets) {
    if (target.variant == Variant::plain) plan.ptx = target;
  }
  if (plan.ptx) {
    plan.ptx_driver = compat::oldest_driver(
        {.release = plan.options.toolkit.version, .windows = windows}, catalog);
  } else {
    plan.remarks.emplace_back(
        "There is no PTX for later GPUs, since that needs a target without a or f.");
  }
}

std::string toolkits_for_all(const std::vector<Device>& gpus, const catalog::Catalog& catalog) {
  std::vector<Version> able;
  for (const catalog::Release& release : catalog.releases) {
    if (unbuildable(gpus, {Vendor::nvidia, release.cuda}, catalog).empty())
      able.push_back(release.cuda);
  }
  if (able.empty()) return "No one toolkit builds for all of these GPUs; plan two builds.";
  std::string range = able.size() > 1 ? " to " + able.back().text() + " build" : " builds";
  if (able.back() == catalog.releases.back().cuda) range = " and later build";
  return fmt::format("CUDA {}{} for all of these GPUs.", able.front().text(), range);
}

void refuse_impossible(const std::vector<Device>& gpus, const Options& options,
                       const catalog::Catalog& catalog) {
  const Toolkit& toolkit = options.toolkit;
  if (options.platform != nullptr) {
    if (const std::string why = why_no_toolkit(toolkit, *options.platform); !why.empty())
      throw CommandError("{}", why);
  }
  std::vector<std::string> reasons;
  for (const Device& gpu : unbuildable(gpus, toolkit, catalog))
    add_once(reasons, why_unbuildable(gpu, toolkit, catalog) + ".");
  if (reasons.empty()) return;
  const bool all_nvidia = std::ranges::count(gpus, Vendor::amd, &Device::vendor) == 0;
  if (toolkit.vendor == Vendor::nvidia && all_nvidia && gpus.size() > 1)
    reasons.push_back(toolkits_for_all(gpus, catalog));
  throw CommandError("{}", join(reasons, " "));
}

// Returns an image as the flag makes them, for the driver that it needs.
Image choose_compression(Plan& plan, const catalog::Catalog& catalog) {
  const auto& [toolkit, platform, ptx, mode] = plan.options;
  const bool amd = toolkit.vendor == Vendor::amd;
  Image image{.kind = amd ? ImageKind::amdgpu : ImageKind::cubin, .target = plan.targets.front()};
  if (mode.empty() || (amd && mode == "none")) return image;
  const Toolkit first{toolkit.vendor, amd ? kFirstWithOffloadCompress : kFirstWithCompressMode};
  const std::string flag = amd ? "--offload-compress" : "--compress-mode=" + mode;
  if (toolkit.version < first.version) {
    plan.remarks.push_back(fmt::format("{} has no {}, so it is left out; {} is the first that has.",
                                       toolkit.text(), flag, first.text()));
    return image;
  }
  plan.compress_flag = flag;
  if (amd) {
    image.ccob_version = toolkit.version.major >= 7 ? 3 : 2;
    plan.remarks.push_back(fmt::format("{} needs ROCm {} or later.", flag,
                                       compat::image_requirement(image, catalog).release.text()));
  } else if (mode == "size" || mode == "balance") {
    image.payload.compression = Compression::zstd;
    compat::Requirement requirement = compat::image_requirement(image, catalog);
    requirement.windows = platform != nullptr && platform->windows;
    if (const auto driver = compat::oldest_driver(requirement, catalog))
      plan.remarks.push_back(fmt::format("{} needs driver {} or later.", flag, driver->text()));
  }
  return image;
}

}  // namespace

std::string Toolkit::text() const {
  return vendor == Vendor::amd ? "ROCm " + catalog::rocm_text(version) : "CUDA " + version.text();
}

Module Plan::module() const {
  const Vendor vendor = options.toolkit.vendor;
  Module result{.vendor = vendor};
  for (const Target& target : targets) {
    result.images.push_back(
        {.kind = vendor == Vendor::amd ? ImageKind::amdgpu : ImageKind::cubin, .target = target});
  }
  if (ptx) result.images.push_back({.kind = ImageKind::ptx, .target = *ptx});
  return result;
}

std::string name_of(const Device& gpu) {
  return gpu.is_product() ? gpu.label : gpu.name;
}

std::string name_of(const Target& target) {
  return target_name(target.chip.empty() ? ImageKind::cubin : ImageKind::amdgpu, target);
}

std::vector<Device> one_for_each_suffix(const std::vector<Device>& gpus) {
  std::vector<Device> all;
  for (const Device& gpu : gpus) {
    if (gpu.variants.empty()) all.push_back(gpu);
    for (const Variant variant : std::set(gpu.variants.begin(), gpu.variants.end())) {
      Device& each = all.emplace_back(gpu);
      each.variants = {variant};
      each.name = name_of(target_of(each));
    }
  }
  return all;
}

Device as_numbered_by(const Device& gpu, const Toolkit& toolkit, const catalog::Catalog& catalog) {
  const catalog::Capability* own = catalog.capability(gpu.sm);
  if (toolkit.vendor == Vendor::amd || own == nullptr || !own->jetson ||
      own->built_by(toolkit.version))
    return gpu;
  for (const unsigned sm : own->disputed_targets) {
    const catalog::Capability* other = catalog.capability(sm);
    // Failing that, the number under which toolkits first had it.
    if (other == nullptr || !other->jetson || (!other->built_by(toolkit.version) && sm > gpu.sm))
      continue;
    Device renumbered = catalog.device(sm);
    renumbered.variants = gpu.variants;
    renumbered.name = name_of(target_of(renumbered));
    if (!gpu.is_product()) return renumbered;
    renumbered.name = gpu.name;
    renumbered.label = gpu.label;
    renumbered.host = gpu.host;
    return renumbered;
  }
  return gpu;
}

std::string why_no_toolkit(const Toolkit& toolkit, const catalog::Platform& platform) {
  if (toolkit.vendor == Vendor::amd)
    return platform.rocm ? "" : fmt::format("gpuship knows no ROCm for {}", platform.name);
  if (toolkit.version >= platform.first_cuda) return "";
  return fmt::format("{} has no toolkit for {}; CUDA {} is the first that has", toolkit.text(),
                     platform.name, platform.first_cuda.text());
}

std::string why_not_on(const Device& gpu, const catalog::Platform& platform) {
  if (gpu.jetson && (platform.windows || platform.host != "aarch64"))
    return fmt::format("{} comes only with Linux on aarch64", name_of(gpu));
  if (gpu.host.empty() || gpu.host == platform.host) return "";
  return fmt::format("{} comes only with an {} host", name_of(gpu), gpu.host);
}

std::string why_unbuildable(const Device& named, const Toolkit& toolkit,
                            const catalog::Catalog& catalog) {
  const Device gpu = as_numbered_by(named, toolkit, catalog);
  const bool amd = gpu.vendor == Vendor::amd;
  if (gpu.vendor != toolkit.vendor)
    return fmt::format("{} needs {}, not {}", name_of(gpu), amd ? "--rocm" : "--cuda",
                       toolkit.text());
  const std::string target = name_of(target_of(gpu));
  const std::string what = gpu.is_product() ? fmt::format("{} ({})", gpu.label, target) : target;
  const std::optional<Version> first = first_toolkit(gpu);
  const std::optional<Version> last = amd ? gpu.last_rocm : gpu.last_cuda;
  if (!first)
    return fmt::format("No table says which toolkit builds for {}; add it with --catalog", what);
  if (toolkit.version >= *first && toolkit.version <= last.value_or(toolkit.version)) {
    if (catalog::has_suffix(toolkit.version, target_of(gpu))) return "";
    return fmt::format("{} has no {}", toolkit.text(), target);
  }
  const bool early = toolkit.version < *first;
  const catalog::Capability* row = catalog.capability(gpu.sm);
  if (!early && row != nullptr && row->last_runtime && row->last_runtime == last)
    return fmt::format("{} does not run {}; its drivers end at CUDA {}", what, toolkit.text(),
                       row->last_runtime->text());
  return fmt::format("{} cannot build for {}; {} is the {} that can", toolkit.text(), what,
                     Toolkit{gpu.vendor, early ? *first : last.value_or(*first)}.text(),
                     early ? "first" : "last");
}

std::vector<Device> unbuildable(const std::vector<Device>& gpus, const Toolkit& toolkit,
                                const catalog::Catalog& catalog) {
  const auto builds = [&](const Device& gpu) {
    return why_unbuildable(gpu, toolkit, catalog).empty();
  };
  std::vector<Device> bases;
  std::ranges::copy_if(gpus, std::back_inserter(bases), builds);
  std::vector<Device> left;
  std::ranges::copy_if(gpus, std::back_inserter(left),
                       [&](const Device& gpu) { return !builds(base_of(gpu, bases)); });
  return left;
}

std::vector<Device> every_gpu_of(const Toolkit& toolkit, const catalog::Catalog& catalog) {
  std::vector<Device> gpus = catalog.every_architecture();
  std::erase_if(gpus, [&](const Device& gpu) {
    return gpu.jetson || !why_unbuildable(gpu, toolkit, catalog).empty();
  });
  return gpus;
}

Plan make_plan(const std::vector<Device>& gpus, const Options& options,
               const catalog::Catalog& catalog) {
  refuse_impossible(gpus, options, catalog);
  const Toolkit& toolkit = options.toolkit;
  const bool windows = options.platform != nullptr && options.platform->windows;
  Plan plan{options};
  std::set<Target> targets;
  std::vector<Device> numbered = gpus;
  for (Device& gpu : numbered) gpu = as_numbered_by(gpu, toolkit, catalog);
  for (const Device& gpu : numbered) {
    plan.gpus.push_back({gpu, target_of(base_of(gpu, numbered))});
    targets.insert(plan.gpus.back().target);
  }
  plan.targets.assign(targets.begin(), targets.end());
  // As numbers: gfx90a comes before gfx1100.
  std::ranges::stable_sort(plan.targets, {}, [](const Target& each) { return each.chip.size(); });

  const Image compressed = choose_compression(plan, catalog);
  for (Served& served : plan.gpus) {
    compat::Requirement requirement =
        compat::runtime_requirement(toolkit.vendor, toolkit.version.major);
    requirement.raise_to(compat::image_requirement(compressed, catalog));
    requirement.raise_to(compat::gpu_requirement(served.gpu));
    requirement.windows = windows;
    if (const auto newest = compat::newest_runtime(served.gpu, catalog);
        newest && requirement.release > *newest) {
      throw CommandError("this build takes CUDA {} ({}), and the drivers of {} end at CUDA {}",
                         requirement.release.text(), findings::describe(requirement.need),
                         name_of(served.gpu), newest->text());
    }
    served.minimum = compat::minimum_for(requirement, served.gpu, catalog);
  }
  if (toolkit.vendor == Vendor::amd) return plan;
  if (options.ptx) choose_ptx(plan, windows, catalog);
  if (toolkit.version > catalog.releases.back().cuda) {
    plan.remarks.push_back(fmt::format(
        "{} is newer than gpuship's tables, and may have dropped a target.", toolkit.text()));
  }
  return plan;
}

Plan plan_one_source(const std::vector<Device>& only, const std::vector<Device>& gpus,
                     const Options& options, const catalog::Catalog& catalog) {
  Plan plan = make_plan(one_for_each_suffix(only), options, catalog);
  const Module module = plan.module();
  std::vector<std::string> others;
  bool any_served = false;
  for (const Device& gpu : gpus) {
    const bool served =
        compat::loads(compat::select(module, as_numbered_by(gpu, options.toolkit, catalog)).load);
    any_served = any_served || served;
    if (!served) add_once(others, name_of(gpu));
  }
  if (!any_served)
    throw CommandError("--only {} serves none of {}", join(target_names({&module}), ","),
                       in_words(others));
  if (!others.empty()) {
    plan.remarks.push_back(
        fmt::format("Host code must launch a fallback on {}. Once it does, accept the gap with "
                    "`gpuship check --accept REASON`.",
                    in_words(others)));
  }
  return plan;
}

}  // namespace gpuship::plan
