#include "commands/size/costs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "compat/generations.h"
#include "compat/needed_images.h"
#include "compat/select.h"

namespace gpuship::size {

using compat::Load;

Costs::Costs(const std::vector<const Inventory*>& inventories, const std::vector<Device>& gpus,
             const catalog::Catalog& catalog)
    : named_(!gpus.empty()), gpus_(named_ ? gpus : compat::every_generation(inventories, catalog)) {
  for (const Inventory* inventory : inventories) {
    for (const Binary& binary : inventory->binaries) {
      for (const Module& module : binary.modules) {
        if (module.role == Role::host_picked || module.role == Role::prelink ||
            !may_hold_code(module))
          continue;
        const auto [entry, is_new] =
            alike_.try_emplace(target_names({&module}), Module{module.vendor});
        if (!is_new) continue;
        for (const Image& image : module.images)
          entry->second.images.push_back({image.kind, image.target});
      }
    }
  }
}

std::optional<Load> Costs::load_without(const Drops& drops, const Device& gpu) const {
  std::optional<Load> worst;
  for (const auto& [targets, alike] : alike_) {
    const Image* picked = compat::select(alike, gpu).image;
    if (picked == nullptr || !drops(alike, *picked)) continue;
    Module rest{alike.vendor};
    for (const Image& image : alike.images) {
      if (!drops(alike, image)) rest.images.push_back(image);
    }
    worst = std::max(worst.value_or(Load::native),
                     std::min(compat::select(rest, gpu).load, Load::missing));
  }
  return worst;
}

std::string Costs::of(const Drops& drops) const {
  std::map<Load, std::vector<std::string>> gpus_by_outcome;
  for (const Device& gpu : gpus_) {
    if (const auto load = load_without(drops, gpu))
      gpus_by_outcome[*load].push_back(named_ ? gpu.name : gpu.architecture());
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

Costs::Drops Costs::drops_of(const slim::Options& cut) {
  return [cut](const Module& module, const Image& image) {
    const auto kept = compat::images_to_keep({.modules = {module}}, {cut.gpus, cut.keep_ptx});
    return !kept.front()[static_cast<std::size_t>(&image - module.images.data())];
  };
}

std::vector<Device> Costs::untouched_by(const Drops& drops) const {
  std::vector<Device> gpus;
  std::set<const Image*> covered;
  for (const Device& gpu : gpus_) {
    std::set<const Image*> picks = covered;
    bool loses = false;
    for (const auto& [targets, alike] : alike_) {
      const compat::Selection selection = compat::select(alike, gpu);
      if (selection.load == Load::native) picks.insert(selection.image);
      loses = loses || selection.load == Load::unknown ||
              (selection.image != nullptr && drops(alike, *selection.image));
    }
    if (loses || picks == covered) continue;
    covered = std::move(picks);
    gpus.push_back(gpu);
  }
  return gpus;
}

void for_each_removed(const std::vector<const Inventory*>& inventories, const slim::Options& cut,
                      const std::function<void(const Module&, const Image&)>& visit) {
  for (const Inventory* inventory : inventories) {
    for (const Binary& binary : inventory->binaries) {
      // `slim` leaves these as they are.
      if (binary.windows || binary.format > FileFormat::bundle ||
          binary.format == FileFormat::cubin || binary.format == FileFormat::ptx)
        continue;
      const auto kept = compat::images_to_keep(binary, {cut.gpus, cut.keep_ptx, cut.host_picked});
      for (std::size_t index = 0; index < kept.size(); ++index) {
        const Module& module = binary.modules[index];
        if (module.role == Role::loose && std::ranges::count(kept[index], true) == 0) continue;
        for (std::size_t each = 0; each < module.images.size(); ++each) {
          if (!kept[index][each]) visit(module, module.images[each]);
        }
      }
    }
  }
}

Saving saving_of(const std::vector<const Inventory*>& inventories, const slim::Options& cut) {
  // A container that stays in its place gives up only whole pages.
  constexpr std::int64_t kLostInPlace = 8 * kKiB;
  Saving saving;
  std::map<const Module*, std::int64_t> in_place;
  for_each_removed(inventories, cut, [&](const Module& module, const Image& image) {
    saving.add(image);
    if (module.role == Role::host_picked)
      in_place[&module] += static_cast<std::int64_t>(image.stored_bytes);
  });
  for (const auto& [module, freed] : in_place) saving.installed -= std::min(freed, kLostInPlace);
  return saving;
}

}  // namespace gpuship::size
