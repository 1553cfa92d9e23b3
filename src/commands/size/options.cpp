#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "commands/size/size.h"
#include "compat/generations.h"
#include "compat/needed_images.h"
#include "compat/select.h"

namespace gpuship::size {
namespace {

using compat::Load;
using Drops = std::function<bool(const Image&)>;

class OptionFinder {
 public:
  OptionFinder(const std::vector<const Inventory*>& inventories, const std::vector<Device>& gpus,
               const catalog::Catalog& catalog)
      : inventories_(inventories),
        named_(!gpus.empty()),
        gpus_(named_ ? gpus : compat::every_generation(inventories, catalog)) {
    for_each_module([&](const Module& module) {
      for (const Image& image : module.images)
        bytes_by_target_[{image.kind, image.target}] += image.stored_bytes;
      if (module.role == Role::prelink || !may_hold_code(module)) return;
      const auto [entry, is_new] =
          alike_.try_emplace(target_names({&module}), Module{module.vendor});
      if (!is_new) return;
      for (const Image& image : module.images)
        entry->second.images.push_back({image.kind, image.target});
    });
  }

  void add_keeping() {
    if (!named_) return;
    std::int64_t saved = 0;
    for (const Inventory* inventory : inventories_) {
      for (const Binary& binary : inventory->binaries) {
        const auto kept = compat::images_to_keep(binary, {.gpus = gpus_});
        for (std::size_t module = 0; module < kept.size(); ++module) {
          for (std::size_t image = 0; image < kept[module].size(); ++image)
            saved +=
                kept[module][image]
                    ? 0
                    : static_cast<std::int64_t>(binary.modules[module].images[image].stored_bytes);
        }
      }
    }
    std::vector<std::string> names;
    names.reserve(gpus_.size());
    for (const Device& gpu : gpus_) names.push_back(gpu.name);
    add({"slim --gpu " + join(names, ","), saved, false, "every other GPU"});
  }

  void add_drops() {
    std::int64_t ptx = 0;
    for (const auto& [key, bytes] : bytes_by_target_) {
      const auto [kind, target] = key;
      if (kind == ImageKind::ptx) ptx += static_cast<std::int64_t>(bytes);
      if (kind != ImageKind::cubin && kind != ImageKind::amdgpu) continue;
      std::string cost = cost_of(
          [&key = key](const Image& image) { return std::pair(image.kind, image.target) == key; });
      if (cost.empty() && !named_ && target != Target{.chip = target.chip} &&
          kind == ImageKind::amdgpu)
        cost = fmt::format("no code for {} in that mode", target.chip);
      add({"drop " + target_name(kind, target), static_cast<std::int64_t>(bytes), false,
           cost.empty() ? fmt::format("nothing on any {} GPU", named_ ? "named" : "known") : cost});
    }
    const std::string cost =
        cost_of([](const Image& image) { return image.kind == ImageKind::ptx; });
    add({"drop PTX", ptx, false,
         cost + (cost.empty() ? "" : "; ") + "GPUs that are still to come"});
  }

  void add_compressing() {
    double saved = 0;
    std::set<Vendor> vendors;
    for_each_module([&](const Module& module) {
      for (const Image& image : module.images) {
        const Image* measured = &image;
        // PTX that was not decoded shrinks about as well as the cubin made from it.
        for (const Image& other : module.images) {
          if (!measured->measures && other.target == image.target) measured = &other;
        }
        if (image.payload.compression == Compression::zstd || !measured->measures) continue;
        vendors.insert(module.vendor);
        saved += std::max(
            0.0, static_cast<double>(image.stored_bytes) -
                     (static_cast<double>(image.decoded_bytes) * measured->measures->zstd_ratio));
      }
    });
    std::vector<std::string> needs;
    if (vendors.contains(Vendor::nvidia)) needs.emplace_back("driver 550");
    if (vendors.contains(Vendor::amd)) needs.emplace_back("ROCm 6.2");
    add({"recompress with zstd", static_cast<std::int64_t>(saved), true,
         fmt::format("needs {} or newer; a download shrinks far less", in_words(needs))});
  }

  void add(Option option) {
    if (option.saves > 0) options_.push_back(std::move(option));
  }

  std::vector<Option> finish() {
    std::ranges::stable_sort(options_, std::greater(), &Option::saves);
    std::uint64_t largest = 0;
    for (const auto& [key, bytes] : bytes_by_target_) {
      if (key.first == ImageKind::cubin || key.first == ImageKind::amdgpu)
        largest = std::max(largest, bytes);
    }
    if (largest > 0)
      options_.push_back({"add a target", -static_cast<std::int64_t>(largest), true,
                          "as much as the largest one now"});
    return std::move(options_);
  }

 private:
  // What host code picks is not the build's to drop.
  void for_each_module(const std::function<void(const Module&)>& visit) const {
    for (const Inventory* inventory : inventories_) {
      for (const Binary& binary : inventory->binaries) {
        for (const Module& module : binary.modules) {
          if (module.role != Role::host_picked) visit(module);
        }
      }
    }
  }

  std::string cost_of(const Drops& drops) const {
    std::map<Load, std::vector<std::string>> gpus_by_outcome;
    for (const Device& gpu : gpus_) {
      std::optional<Load> worst;
      for (const auto& [targets, alike] : alike_) {
        const Image* picked = compat::select(alike, gpu).image;
        if (picked == nullptr || !drops(*picked)) continue;
        Module rest = alike;
        std::erase_if(rest.images, drops);
        worst = std::max(worst.value_or(Load::native),
                         std::min(compat::select(rest, gpu).load, Load::missing));
      }
      if (worst) gpus_by_outcome[*worst].push_back(named_ ? gpu.name : gpu.architecture());
    }
    std::vector<std::string> parts;
    for (const auto& [load, phrase] : {std::pair(Load::missing, "no code for"),
                                       {Load::jit, "JIT on"},
                                       {Load::native, "other code, perhaps slower, on"}}) {
      if (gpus_by_outcome.contains(load))
        parts.push_back(fmt::format("{} {}", phrase, in_words(gpus_by_outcome[load], 6)));
    }
    return join(parts, "; ");
  }

  const std::vector<const Inventory*>& inventories_;
  bool named_;
  std::vector<Device> gpus_;
  std::map<std::pair<ImageKind, Target>, std::uint64_t> bytes_by_target_;
  // One module for each list of targets, since those lose the same by any cut.
  std::map<std::vector<std::string>, Module> alike_;
  std::vector<Option> options_;
};

}  // namespace

std::vector<Option> find_options(const std::vector<const Inventory*>& inventories,
                                 const Report& report, const std::vector<Device>& gpus,
                                 const catalog::Catalog& catalog) {
  OptionFinder finder(inventories, gpus, catalog);
  finder.add_keeping();
  finder.add_drops();
  finder.add_compressing();
  finder.add({"strip device debug data", static_cast<std::int64_t>(report.debug.bytes),
              report.debug.estimated, "source lines in debuggers and profilers"});
  finder.add({"merge repeated kernels",
              static_cast<std::int64_t>(report.images.bytes + report.kernels.bytes), true,
              "changes to the sources"});
  return finder.finish();
}

}  // namespace gpuship::size
