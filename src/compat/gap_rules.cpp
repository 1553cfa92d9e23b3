// Telling a module that was left out on purpose from one that was forgotten.
//
// To the driver both are the same: a fatbin with no image for the GPU, and error 209 if one of its
// kernels is launched. But healthy libraries are full of the first kind, since host code asks which
// GPU it has and launches only what fits. We cannot see that code's choices, so the rules go by
// what the builder left in the file: the shape of each target list, the names of the kernels, and
// what the modules that do load offer instead. How many healthy modules there are is no evidence.
//
// The first rule of kRules that applies decides, and the finding names it. docs/gaps.md explains
// each to users, and tests/corpus shows what a change does to real packages.
#include "compat/gap_rules.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "compat/amd.h"
#include "compat/name_clues.h"
#include "compat/nvidia.h"

namespace gpuship::compat {
namespace {

// With less than a tenth of its kernels, a file does not support the GPU, whatever else it shows.
constexpr std::size_t kLeastShare = 10;
// Plain targets up to here brought instructions that a source file may need. Later ones keep
// theirs behind a and f, so a plain list that starts higher has targets missing.
constexpr unsigned kNewestPlainMinimum = 90;
// PTX this short holds only a kernel that does nothing.
constexpr std::uint64_t kEmptyKernelPtxBytes = 200;

// One library on one GPU.
struct File {
  const Intent& intent;
  const Device& gpu;
  Loaded loaded;
  bool intent_is_stated = false;
  bool little_loads = false;
  // It has machine code for the GPU, so it was meant for it.
  bool knows_gpu = false;
  bool has_machine_code = false;  // any at all for the GPU, host-picked too
};

// A part of it that cannot load.
struct Case {
  const File& file;
  const Module& module;  // as it was built
  const Intent::OfPart& shown;
  std::size_t part;
  bool replaced;
};

bool is_loose(const Case& c) {
  return c.file.intent.library().alternatives;
}

bool lacks_counterpart(const Case& c) {
  return is_loose(c) && !c.replaced && c.file.loaded.replaces_a_sibling_of(c.part);
}

bool is_replaced(const Case& c) {
  return c.replaced;
}

bool was_slimmed_away(const Case& c) {
  return loads(select(c.module, c.file.gpu).load);
}

bool has_earlier_sibling(const Case& c) {
  return is_for_earlier_sibling(c.module, c.file.gpu);
}

bool mentions_another_gpu(const Case& c) {
  return c.shown.named_for != 0 && c.shown.named_for != c.file.gpu.sm &&
         c.file.intent.with_fewer_targets() >= 2;
}

// Code for an older generation usually runs on newer ones, unless something replaces it.
bool is_named_for_another_gpu(const Case& c) {
  const unsigned named = c.shown.named_for;
  return mentions_another_gpu(c) && (named > c.file.gpu.sm || is_architecture_specific(c.module) ||
                                     c.file.loaded.newest_named() > named);
}

bool is_named_but_little_loads(const Case& c) {
  return c.file.little_loads && !has_earlier_sibling(c) && is_named_for_another_gpu(c);
}

bool is_vendors(const Case& c) {
  return c.file.intent.library().vendor_file != nullptr;
}

bool is_picked_by_vendor(const Case& c) {
  return is_vendors(c) && (c.shown.has_fewer_targets || c.shown.only_header_kernels);
}

// A library from before the GPU may have PTX for its helpers, and nothing for its main work.
bool is_vendors_for_others(const Case& c) {
  return is_picked_by_vendor(c) && !c.file.has_machine_code;
}

bool has_only_suffixed_targets(const Case& c) {
  return is_architecture_specific(c.module);
}

bool has_only_newer_targets(const Case& c) {
  const unsigned oldest = oldest_target(c.module);
  return oldest > c.file.gpu.sm && oldest <= kNewestPlainMinimum;
}

bool is_linked_from_vendor(const Case& c) {
  return c.shown.linked_from_vendor && c.shown.has_fewer_targets;
}

// A plain list with a hole or a stale end is a mistake here too, unless names speak for it.
bool is_dispatched(const Case& c) {
  return c.file.intent.dispatches() && c.shown.has_fewer_targets &&
         (mentions_another_gpu(c) || has_only_suffixed_targets(c) ||
          is_for_retired_gpus(c.module) || oldest_target(c.module) > c.file.gpu.sm);
}

// No suffix shows intent in AMD's targets, so the kernels' names have to.
bool is_for_other_generations(const Case& c) {
  const auto& kernels = c.file.intent.library().parts[c.part].module->kernel_names;
  return c.module.vendor == Vendor::amd && is_for_other_chips(c.module, c.file.gpu) &&
         std::ranges::any_of(kernels, names_matrix_instructions);
}

// A list that is only stale keeps the oldest targets, and a lost flag leaves a single one.
bool is_a_band(const Case& c) {
  const unsigned oldest = oldest_target(c.module);
  unsigned newest = 0;
  for (const Image& image : c.module.images) newest = std::max(newest, image.target.sm);
  return c.file.intent.dispatches() && c.file.intent.oldest_target() < oldest && oldest < newest &&
         newest < c.file.gpu.sm;
}

bool is_named_without_replacement(const Case& c) {
  return c.module.vendor == Vendor::nvidia && mentions_another_gpu(c);
}

// A file that was meant for the GPU may simply offer much more to others.
bool little_loads(const Case& c) {
  const bool for_other_gpus =
      is_for_other_generations(c) || has_only_suffixed_targets(c) || has_only_newer_targets(c);
  return c.file.little_loads && (!c.file.knows_gpu || !for_other_gpus || has_earlier_sibling(c));
}

// Only what a later rule would excuse. The rest is a mistake in any case.
bool is_against_stated_intent(const Case& c) {
  return c.file.intent_is_stated && !has_only_suffixed_targets(c) &&
         (is_named_for_another_gpu(c) || is_dispatched(c) || is_for_other_generations(c) ||
          has_only_newer_targets(c) || is_named_without_replacement(c) || is_a_band(c));
}

bool always(const Case& /*c*/) {
  return true;
}

struct Rule {
  std::string_view name;
  bool (*applies)(const Case&);
  Gap gap;
};

constexpr auto kRules = std::to_array<Rule>({
    {"no-counterpart", lacks_counterpart, Gap::unmatched},
    {"file-for-another-gpu", is_loose, Gap::deliberate},
    {"replaced", is_replaced, Gap::deliberate},
    {"slimmed-away", was_slimmed_away, Gap::mistake},
    {"named-but-little-loads", is_named_but_little_loads, Gap::unmatched},
    {"little-loads", little_loads, Gap::mistake},
    {"vendor-library-for-others", is_vendors_for_others, Gap::unmatched},
    {"vendor-library", is_picked_by_vendor, Gap::deliberate},
    // What every other GPU gets is not picked by GPU, even in a vendor's library.
    {"common-code", is_vendors, Gap::mistake},
    {"linked-vendor-library", is_linked_from_vendor, Gap::dispatched},
    {"earlier-sibling", has_earlier_sibling, Gap::family_hole},
    {"stated-intent", is_against_stated_intent, Gap::against_intent},
    {"named-for-another-gpu", is_named_for_another_gpu, Gap::deliberate},
    {"dispatched", is_dispatched, Gap::dispatched},
    {"other-generations", is_for_other_generations, Gap::dispatched},
    {"architecture-specific", has_only_suffixed_targets, Gap::architecture_specific},
    {"newer-targets", has_only_newer_targets, Gap::newer_targets},
    {"named-without-replacement", is_named_without_replacement, Gap::unmatched},
    {"band", is_a_band, Gap::unmatched},
    {"dropped-target", always, Gap::mistake},
});

// Distinct kernels, apart from those that are replaced.
std::size_t count_absent_kernels(const Intent& intent, const Loaded& loaded,
                                 const std::vector<Outcome>& outcomes) {
  std::unordered_set<std::string_view> absent;
  for (std::size_t part = 0; part < outcomes.size(); ++part) {
    if (outcomes[part].load != Load::missing || loaded.replaces(part)) continue;
    for (const std::string_view name : intent.library().parts[part].module->kernel_names) {
      if (!loaded.kernels().contains(name)) absent.insert(name);
    }
  }
  return absent.size();
}

File file_on(const Device& gpu, const Intent& intent, const std::vector<Outcome>& outcomes) {
  File file{intent, gpu, Loaded(intent, outcomes)};
  const Library& library = intent.library();
  const std::size_t present = file.loaded.kernels().size();
  const auto native = std::ranges::count(outcomes, Load::native, &Outcome::load);
  // A lone module or kernel shows nothing: libraries keep one for all GPUs, to probe them.
  file.knows_gpu = present > 1 && native > 1;
  const bool host_picked = has_host_picked_code(library, gpu);
  file.has_machine_code = native > 0 || host_picked;
  file.little_loads =
      present * kLeastShare < present + count_absent_kernels(intent, file.loaded, outcomes) &&
      !library.alternatives && !host_picked && (library.vendor_file == nullptr || !file.knows_gpu);
  return file;
}

// PTX that is no reason to say `jit`.
bool is_never_needed(const File& file, std::size_t part, const Outcome& outcome) {
  const Intent::OfPart& shown = file.intent.of(part);
  const bool picks = file.intent.dispatches() || shown.linked_from_vendor ||
                     file.intent.library().vendor_file != nullptr;
  const bool probe = picks && outcome.ptx_bytes > 0 && outcome.ptx_bytes <= kEmptyKernelPtxBytes;
  // The catch-all version of kernels that have a version of their own for this GPU.
  return probe || (outcome.load == Load::jit && shown.has_fewer_targets &&
                   !shown.only_header_kernels && file.loaded.replaces(part, Load::native));
}

}  // namespace

std::vector<Classification> classify(const Intent& intent, const std::vector<Outcome>& outcomes,
                                     const Device& device, bool intent_is_stated) {
  std::vector<Classification> parts(outcomes.size());
  if (intent.with_fewer_targets() == 0 &&
      std::ranges::count(outcomes, Load::missing, &Outcome::load) == 0)
    return parts;
  File file = file_on(device, intent, outcomes);
  file.intent_is_stated = intent_is_stated;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (outcomes[part].load != Load::missing) {
      parts[part].counts = !is_never_needed(file, part, outcomes[part]);
      continue;
    }
    const Case gap{file, intent.built(part), intent.of(part), part, file.loaded.replaces(part)};
    const Rule& rule =
        *std::ranges::find_if(kRules, [&](const Rule& each) { return each.applies(gap); });
    parts[part] = {rule.gap, rule.name,
                   !is_intended(rule.gap) || (file.little_loads && rule.gap == Gap::dispatched)};
  }
  return parts;
}

bool next_to_none_loads(const Intent& intent, const std::vector<Outcome>& outcomes) {
  const Loaded loaded(intent, outcomes);
  return is_next_to_none(loaded.kernels().size(), count_absent_kernels(intent, loaded, outcomes));
}

std::vector<std::string_view> gap_rule_names() {
  std::vector<std::string_view> names(kRules.size());
  std::ranges::transform(kRules, names.begin(), &Rule::name);
  return names;
}

}  // namespace gpuship::compat
