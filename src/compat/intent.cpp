#include "compat/intent.h"

#include <algorithm>

#include "base/text.h"
#include "compat/name_clues.h"
#include "compat/nvidia.h"
#include "formats/object/demangle.h"

namespace gpuship::compat {
namespace {

std::string only_target(const Module& loose) {
  const Target& target = loose.images.front().target;
  return target.chip + std::to_string(target.sm);
}

bool share_machine_code_target(const Module& one, const Module& other) {
  return std::ranges::any_of(one.images, [&](const Image& image) {
    return image.kind != ImageKind::ptx &&
           std::ranges::any_of(other.images, [&](const Image& theirs) {
             return theirs.kind == image.kind && theirs.target == image.target;
           });
  });
}

}  // namespace

Intent::Intent(const Library& library, const catalog::Catalog& catalog, ThreadPool* pool)
    : library_(&library), parts_(library.parts.size()) {
  compare_targets(catalog);
  ThreadPool alone(1);
  (pool == nullptr ? alone : *pool).for_each(parts_.size(), [&](std::size_t index) {
    read_names(index, catalog);
  });
  if (library.vendor_file == nullptr && has_parts_for_different_gpus())
    find_linked_vendor_code(catalog);
  dispatches_ = has_parts_for_different_gpus();
}

// The linker keeps an archive's members together, so those between two that are known are its too.
void Intent::find_linked_vendor_code(const catalog::Catalog& catalog) {
  for (const catalog::VendorFile& vendor : catalog.vendor_files) {
    if (vendor.in_kernels.empty()) continue;
    std::vector<std::size_t> known;
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      if (std::ranges::any_of(
              library_->parts[index].module->kernel_names,
              [&](std::string_view name) { return contains(name, vendor.in_kernels); }))
        known.push_back(index);
    }
    if (known.empty()) continue;
    for (std::size_t index = known.front(); index <= known.back(); ++index)
      parts_[index].linked_from_vendor = true;
  }
}

bool Intent::has_parts_for_different_gpus() const {
  std::set<std::pair<std::size_t, unsigned>> named;
  for (const OfPart& part : parts_) {
    if (part.has_fewer_targets && part.named_for != 0 && !part.linked_from_vendor)
      named.emplace(part.first_alike, part.named_for);
  }
  return std::ranges::any_of(named, [&](const auto& one) {
    return std::ranges::any_of(named, [&](const auto& other) {
      return one.second != other.second &&
             !share_machine_code_target(built(one.first), built(other.first));
    });
  });
}

void Intent::compare_targets(const catalog::Catalog& catalog) {
  std::map<std::vector<std::string>, std::vector<std::size_t>> by_targets;
  for (std::size_t index = 0; index < parts_.size(); ++index)
    by_targets[target_names({&built(index)})].push_back(index);
  std::vector<std::vector<Load>> reaches;
  std::vector<Load> widest;
  for (const auto& [targets, parts] : by_targets) {
    oldest_target_ = std::min(oldest_target_, compat::oldest_target(built(parts.front())));
    const auto& reach =
        reaches.emplace_back(rules_of(library_->vendor).reach(built(parts.front()), catalog));
    widest.resize(reach.size(), Load::missing);
    std::ranges::transform(reach, widest, widest.begin(), std::ranges::min);
  }
  // Only machine code counts, or PTX in one module would put all the others behind it.
  std::size_t set = 0;
  for (const auto& [targets, parts] : by_targets) {
    const bool fewer = !std::ranges::equal(reaches[set++], widest, [](Load own, Load best) {
      return own == Load::native || best != Load::native;
    });
    for (const std::size_t index : parts) {
      parts_[index].has_fewer_targets = fewer;
      parts_[index].first_alike = parts.front();
    }
    if (fewer) with_fewer_targets_ += parts.size();
  }
}

void Intent::read_names(std::size_t index, const catalog::Catalog& catalog) {
  const Part& part = library_->parts[index];
  OfPart& shown = parts_[index];
  std::vector<unsigned> named;
  std::vector<std::string> families;
  for (const std::string_view name : part.module->kernel_names) {
    if (is_probe_kernel(name)) continue;
    families.push_back(object::family_name(name));
    named.push_back(named_capability(name, catalog));
  }
  std::ranges::sort(families);
  families.erase(std::ranges::unique(families).begin(), families.end());
  for (std::string& family : families) family = without_architecture(family, catalog);
  shown.families = std::move(families);
  shown.only_header_kernels = named.empty() && !part.module->kernel_names.empty();
  std::ranges::sort(named);
  if (!named.empty()) shown.named_for = named[named.size() / 2];
  if (library_->alternatives) {
    const std::string_view path = part.binary->path;
    shown.file_stem = without_architecture(path.substr(0, path.rfind('.')), catalog);
  }
}

Loaded::Loaded(const Intent& intent, const std::vector<Outcome>& outcomes) : intent_(intent) {
  const Library& library = intent.library();
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    if (!loads(outcomes[index].load) || outcomes[index].without_kernels) continue;
    const Intent::OfPart& shown = intent.of(index);
    if (shown.has_fewer_targets || library.alternatives) {
      for (const std::string& family : shown.families)
        families_[family].emplace(shown.first_alike, outcomes[index].load);
    }
    if (library.alternatives) file_stems_.insert(shown.file_stem);
    const auto& names = library.parts[index].module->kernel_names;
    kernels_.insert(names.begin(), names.end());
    if (shown.has_fewer_targets) newest_named_ = std::max(newest_named_, shown.named_for);
  }
  for (std::size_t index = 0; library.alternatives && index < outcomes.size(); ++index) {
    if (outcomes[index].load == Load::missing && replaces(index))
      replaced_targets_.insert(only_target(*library.parts[index].module));
  }
}

bool Loaded::replaces(std::size_t part, Load at_least) const {
  const Intent::OfPart& shown = intent_.of(part);
  if (shown.only_header_kernels) {
    return std::ranges::all_of(intent_.library().parts[part].module->kernel_names,
                               [&](std::string_view name) { return kernels_.contains(name); });
  }
  // Parts that share a target with it do not count: one template is often spread over many files,
  // and each is needed.
  const auto is_offered = [&](const std::string& family) {
    const auto found = families_.find(family);
    return found != families_.end() && std::ranges::any_of(found->second, [&](const auto& other) {
             return other.second <= at_least &&
                    !share_machine_code_target(intent_.built(part), intent_.built(other.first));
           });
  };
  return (!shown.families.empty() && std::ranges::all_of(shown.families, is_offered)) ||
         file_stems_.contains(shown.file_stem);
}

bool Loaded::replaces_a_sibling_of(std::size_t part) const {
  return replaced_targets_.contains(only_target(*intent_.library().parts[part].module));
}

bool needs_kernel_names(std::span<const Module* const> modules) {
  std::set<std::vector<Load>> reaches;
  std::set<std::vector<std::string>> target_sets;
  for (const Module* each : modules) {
    const Module& module = as_built(*each);
    if (module.role == Role::host_picked || !may_hold_code(module)) continue;
    if (module.role == Role::prelink || module.role == Role::loose) return true;
    if (!target_sets.insert(target_names({&module})).second) continue;
    // The reach of AMD code depends on the catalog, and a saved listing must serve any.
    if (module.vendor == Vendor::amd && target_sets.size() > 1) return true;
    reaches.insert(reach_by_capability(module));
  }
  return reaches.size() > 1;
}

}  // namespace gpuship::compat
