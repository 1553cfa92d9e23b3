#include "check/gaps.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "check/name_clues.h"
#include "object/demangle.h"

namespace gpuship::check {
namespace {

using catalog::Load;
using catalog::loads;

// Either shows a file that picks code by GPU throughout. vLLM's main library, the most varied of
// the ordinary ones, has 16 target lists and about 25 modules named for an architecture.
constexpr std::size_t kDispatchingTargetSets = 18;
constexpr std::size_t kDispatchingNamedParts = 40;
// From this many modules on, a few that are narrow are the norm.
constexpr std::size_t kLargeFile = 20;
constexpr std::size_t kFewShare = 4;
// CUDA 13 dropped everything older, and CUDA 12 libraries keep hand-tuned kernels for those GPUs.
constexpr unsigned kOldestCurrent = 75;
// A kernel in more modules than this came from a header that they all include.
constexpr std::size_t kBoilerplateCopies = 16;
// With less than a tenth of its kernels, a file does not support the GPU, whatever the excuses.
constexpr std::size_t kLeastShare = 10;
// Plain targets up to here brought instructions that a source file may need. Later ones keep
// theirs behind a and f, so in a small file a plain list that starts higher has targets missing.
constexpr unsigned kNewestPlainFloor = 90;
// PTX this short holds only a kernel that does nothing.
constexpr std::uint64_t kEmptyKernelPtxBytes = 200;

bool is_locked(const Module& module) {
  return !module.images.empty() && std::ranges::all_of(module.images, [](const Image& image) {
    return image.target.variant != Variant::plain;
  });
}

unsigned oldest_target(const Module& module) {
  unsigned oldest = 0;
  for (const Image& image : module.images) {
    if (oldest == 0 || image.target.sm < oldest) oldest = image.target.sm;
  }
  return oldest;
}

std::string only_target(const Module& loose) {
  const Target& target = loose.images.front().target;
  return target.chip + std::to_string(target.sm);
}

bool is_family_hole(const Module& module, const Device& device) {
  return std::ranges::any_of(module.images, [&](Image image) {
    const bool specific = image.target.variant == Variant::specific;
    image.target.variant = Variant::family;
    return specific && image.kind != ImageKind::lto && catalog::fits(image, device);
  });
}

std::vector<Load> amd_reach(const Module& module, const catalog::Catalog& catalog) {
  std::vector<Load> reach;
  reach.reserve(catalog.chips.size());
  for (const catalog::Chip& chip : catalog.chips)
    reach.push_back(catalog::select(module, catalog.device(chip.target)).load);
  return reach;
}

// Matrix instructions differ between gfx9, gfx11 and gfx12, and grow within each.
bool is_for_other_chips(const Module& module, const Device& device) {
  const auto generation = [](std::string_view chip) {
    return chip.substr(0, chip.starts_with("gfx1") ? 5 : 4);
  };
  return !module.images.empty() && std::ranges::all_of(module.images, [&](const Image& image) {
    return generation(image.target.chip) != generation(device.amd.chip) ||
           image.target.chip > device.amd.chip;
  });
}

bool share_machine_code_target(const Module& one, const Module& other) {
  return std::ranges::any_of(one.images, [&](const Image& image) {
    return image.kind != ImageKind::ptx &&
           std::ranges::any_of(other.images, [&](const Image& theirs) {
             return theirs.kind == image.kind && theirs.target == image.target;
           });
  });
}

bool is_for_retired_gpus(const Module& module) {
  return !module.images.empty() && std::ranges::all_of(module.images, [](const Image& image) {
    return image.target.sm < kOldestCurrent;
  });
}

}  // namespace

// What the parts that load on one GPU offer.
struct GapFinder::Supply {
  // For each kernel family, the target lists of the narrow parts that have it, and how they load.
  std::map<std::string, std::set<std::pair<std::size_t, Load>>> narrow_families;

  std::set<std::string> file_stems;
  std::unordered_set<std::string_view> kernels;
  unsigned newest_named = 0;
  // Of loose files that have a counterpart among those that load.
  std::set<std::string> paired_targets;
};

GapFinder::GapFinder(const Library& library, const catalog::Catalog& catalog)
    : library_(library), traits_(library.parts.size()) {
  std::map<std::vector<std::string>, std::vector<std::size_t>> by_targets;
  for (std::size_t index = 0; index < traits_.size(); ++index) {
    by_targets[target_names({&built(index)})].push_back(index);
  }
  dispatching_ = by_targets.size() >= kDispatchingTargetSets;
  std::vector<std::vector<Load>> reaches;
  std::vector<Load> widest;
  for (const auto& [targets, parts] : by_targets) {
    const Module& module = built(parts.front());
    const auto& reach = reaches.emplace_back(
        library.vendor == Vendor::amd ? amd_reach(module, catalog) : catalog::reach(module));
    widest.resize(reach.size(), Load::missing);
    std::ranges::transform(reach, widest, widest.begin(), std::ranges::min);
  }
  // Only machine code counts, or PTX in one module would make all the others narrow.
  std::size_t set = 0;
  for (const auto& [targets, parts] : by_targets) {
    const bool narrow = !std::ranges::equal(reaches[set++], widest, [](Load own, Load best) {
      return own == Load::native || best != Load::native;
    });
    for (const std::size_t index : parts) {
      traits_[index].narrow = narrow;
      traits_[index].first_alike = parts.front();
    }
    if (narrow) narrow_parts_ += parts.size();
  }
  read_names(catalog);
  dispatching_ = dispatching_ || named_narrow_parts_ >= kDispatchingNamedParts;
}

void GapFinder::read_names(const catalog::Catalog& catalog) {
  std::unordered_map<std::string_view, std::size_t> copies;
  if (library_.parts.size() > kBoilerplateCopies && !library_.alternatives) {
    for (const Part& part : library_.parts) {
      for (const std::string_view name : part.module->kernel_names) ++copies[name];
    }
  }
  for (std::size_t index = 0; index < traits_.size(); ++index) {
    const Part& part = library_.parts[index];
    Traits& traits = traits_[index];
    std::vector<unsigned> named;
    std::vector<std::string> families;
    for (const std::string_view name : part.module->kernel_names) {
      if (!copies.empty() && copies.at(name) > kBoilerplateCopies) continue;
      families.push_back(object::family_name(name));
      named.push_back(named_capability(name, catalog));
    }
    std::ranges::sort(families);
    families.erase(std::ranges::unique(families).begin(), families.end());
    for (std::string& family : families) family = without_architecture(family, catalog);
    traits.families = std::move(families);
    traits.boilerplate = named.empty() && !part.module->kernel_names.empty();
    std::ranges::sort(named);
    if (!named.empty()) traits.named_for = named[named.size() / 2];
    if (traits.narrow && traits.named_for != 0) ++named_narrow_parts_;
    if (library_.alternatives) {
      const std::string_view path = part.binary->path;
      traits.file_stem = without_architecture(path.substr(0, path.rfind('.')), catalog);
    }
  }
}

GapFinder::Supply GapFinder::supply_of(const std::vector<Outcome>& outcomes) const {
  Supply supply;
  for (std::size_t index = 0; index < traits_.size(); ++index) {
    if (!loads(outcomes[index].load) || outcomes[index].hollow) continue;
    const Traits& traits = traits_[index];
    if (traits.narrow || library_.alternatives) {
      for (const std::string& family : traits.families)
        supply.narrow_families[family].emplace(traits.first_alike, outcomes[index].load);
    }
    if (library_.alternatives) supply.file_stems.insert(traits.file_stem);
    const auto& names = library_.parts[index].module->kernel_names;
    supply.kernels.insert(names.begin(), names.end());
    supply.newest_named = std::max(supply.newest_named, traits.named_for);
  }
  for (std::size_t index = 0; library_.alternatives && index < traits_.size(); ++index) {
    if (outcomes[index].load == Load::missing && is_replaced(index, supply)) {
      supply.paired_targets.insert(only_target(*library_.parts[index].module));
    }
  }
  return supply;
}

// Narrow parts that were built for other targets offer the same kernels here. Parts that share a
// target with it do not count: one template is often spread over many files, and each is needed.
bool GapFinder::is_replaced(std::size_t index, const Supply& supply, Load at_least) const {
  const Traits& traits = traits_[index];
  if (traits.boilerplate) {
    return std::ranges::all_of(
        library_.parts[index].module->kernel_names,
        [&](std::string_view name) { return supply.kernels.contains(name); });
  }
  const auto is_supplied = [&](const std::string& family) {
    const auto found = supply.narrow_families.find(family);
    return found != supply.narrow_families.end() &&
           std::ranges::any_of(found->second, [&](const auto& supplier) {
             return supplier.second <= at_least &&
                    !share_machine_code_target(built(index), built(supplier.first));
           });
  };
  return (!traits.families.empty() && std::ranges::all_of(traits.families, is_supplied)) ||
         supply.file_stems.contains(traits.file_stem);
}

bool GapFinder::is_named_for_others(std::size_t index, const Supply& supply,
                                    const Device& device) const {
  const unsigned named = traits_[index].named_for;
  if (named == 0 || named == device.sm || narrow_parts_ < 2) return false;
  // Code for an older generation usually runs on newer ones, unless something replaces it.
  return named > device.sm || is_locked(built(index)) || supply.newest_named > named;
}

Gap GapFinder::classify_part(std::size_t index, const Supply& supply, const Device& device) const {
  const Module& module = built(index);
  const Traits& traits = traits_[index];
  if (is_replaced(index, supply)) return Gap::deliberate;
  // It would load, had it not been slimmed for other GPUs.
  if (loads(catalog::select(module, device).load)) return Gap::mistake;
  if (is_family_hole(module, device)) return dispatching_ ? Gap::dispatched : Gap::family_hole;
  if (is_named_for_others(index, supply, device)) return Gap::deliberate;
  // What every other GPU gets is not picked by GPU, even in a file that does that.
  if (dispatching_) return traits.narrow || traits.boilerplate ? Gap::dispatched : Gap::mistake;
  const bool large = traits_.size() >= kLargeFile;
  if (module.vendor == Vendor::amd) {
    // No suffix shows intent here, so it takes a large file to make such a module plausible.
    return large && is_for_other_chips(module, device) ? Gap::locked : Gap::mistake;
  }
  if (is_locked(module)) return Gap::locked;
  if (large && is_for_retired_gpus(module)) return Gap::too_old;
  const unsigned oldest = oldest_target(module);
  if (oldest > device.sm && (large || oldest <= kNewestPlainFloor)) return Gap::too_new;
  const bool named = traits.named_for != 0 && traits.named_for != device.sm;
  return named && narrow_parts_ >= 2 ? Gap::unmatched : Gap::mistake;
}

// One file for another GPU is no fault, unless its siblings have counterparts here and it has none.
Gap GapFinder::classify_alternative(std::size_t index, const Supply& supply) const {
  const bool left_out = !is_replaced(index, supply) &&
                        supply.paired_targets.contains(only_target(*library_.parts[index].module));
  return left_out ? Gap::unmatched : Gap::deliberate;
}

bool GapFinder::little_loads(const std::vector<Outcome>& outcomes, const Supply& supply) const {
  std::unordered_set<std::string_view> absent;
  for (std::size_t index = 0; index < traits_.size(); ++index) {
    if (outcomes[index].load != Load::missing || is_replaced(index, supply)) continue;
    for (const std::string_view name : library_.parts[index].module->kernel_names) {
      if (!supply.kernels.contains(name)) absent.insert(name);
    }
  }
  return supply.kernels.size() * kLeastShare < supply.kernels.size() + absent.size();
}

// A doubtful gap is always a warning. It also makes the verdict `partial`, unless narrow modules
// are the exception in a large file, or the file shows by its kernels' names that it picks by GPU.
void GapFinder::excuse_doubtful(std::vector<Standing>& standings) const {
  const auto doubtful = [](const Standing& standing) {
    return standing.gap == Gap::locked || standing.gap == Gap::too_new ||
           standing.gap == Gap::too_old || standing.gap == Gap::unmatched;
  };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(standings, doubtful));
  const bool few = standings.size() >= kLargeFile && count * kFewShare < standings.size();
  if (!few && named_narrow_parts_ < 2) return;
  for (Standing& standing : standings) standing.judged = standing.judged && !doubtful(standing);
}

std::vector<Standing> GapFinder::classify(const std::vector<Outcome>& outcomes,
                                          const Device& device) const {
  std::vector<Standing> standings(outcomes.size());
  if (narrow_parts_ == 0 && std::ranges::count(outcomes, Load::missing, &Outcome::load) == 0)
    return standings;
  const Supply supply = supply_of(outcomes);
  const bool unsupported = !library_.alternatives && little_loads(outcomes, supply) &&
                           !has_host_picked_code(library_, device);
  // A large file with machine code for the GPU was meant for it, and may only offer more to others.
  // A lone module or kernel shows no such thing: libraries keep one for all GPUs, to probe them.
  const bool knows_gpu = traits_.size() >= kLargeFile && supply.kernels.size() > 1 &&
                         std::ranges::count(outcomes, Load::native, &Outcome::load) > 1;
  for (std::size_t index = 0; index < standings.size(); ++index) {
    const Outcome& outcome = outcomes[index];
    auto& [gap, judged] = standings[index];
    if (outcome.load != Load::missing) {
      // Dispatching libraries probe the GPU with such a kernel; it is no reason to say `jit`.
      judged = !dispatching_ || outcome.ptx_bytes == 0 || outcome.ptx_bytes > kEmptyKernelPtxBytes;
      // Nor is the catch-all version of kernels that have a version of their own for this GPU.
      if (outcome.load == Load::jit && traits_[index].narrow && !traits_[index].boilerplate &&
          is_replaced(index, supply, Load::native))
        judged = false;
      continue;
    }
    gap = library_.alternatives ? classify_alternative(index, supply)
                                : classify_part(index, supply, device);
    const bool extra = knows_gpu && (gap == Gap::too_new || gap == Gap::locked);
    if (unsupported && !is_replaced(index, supply) && !extra) {
      gap = gap == Gap::deliberate ? Gap::unmatched : Gap::mistake;
    }
    judged = gap != Gap::deliberate && gap != Gap::dispatched;
  }
  if (!unsupported && !library_.alternatives) excuse_doubtful(standings);
  return standings;
}

}  // namespace gpuship::check
