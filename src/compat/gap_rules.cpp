// Telling a module that was left out on purpose from one that was forgotten.
//
// To the driver both are the same: a fatbin with no image for the GPU, and error 209 if one of its
// kernels is launched. But healthy libraries are full of the first kind, since host code asks which
// GPU it has and launches only what fits. We cannot see that code's choices, so the rules go by
// what the builder left in the file: the shape of each target list, the names of the kernels, and
// what the modules that do load offer instead.
//
// The first rule of kRules that applies decides, and the finding names it. docs/gaps.md explains
// each to users, and tests/corpus shows what a change does to real packages.
#include "compat/gap_rules.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "compat/amd.h"
#include "compat/nvidia.h"

namespace gpuship::compat {
namespace {

// With less than a tenth of its kernels, a file does not support the GPU, whatever else it shows.
constexpr std::size_t kLeastShare = 10;
// Doubtful gaps in under a quarter of a large file's modules are the exception.
constexpr std::size_t kFewShare = 4;
// Plain targets up to here brought instructions that a source file may need. Later ones keep
// theirs behind a and f, so in a small file a plain list that starts higher has targets missing.
constexpr unsigned kNewestPlainMinimum = 90;
// PTX this short holds only a kernel that does nothing.
constexpr std::uint64_t kEmptyKernelPtxBytes = 200;

// One library on one GPU.
struct File {
  const Intent& intent;
  const Device& gpu;
  Loaded loaded;
  bool little_loads = false;
  // It is large and has machine code for the GPU, so it was meant for it.
  bool knows_gpu = false;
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

bool is_in_dispatching_file(const Case& c) {
  return c.file.intent.dispatches();
}

bool is_dispatched_sibling(const Case& c) {
  return is_in_dispatching_file(c) && has_earlier_sibling(c);
}

bool is_dispatched(const Case& c) {
  return is_in_dispatching_file(c) && (c.shown.has_fewer_targets || c.shown.only_header_kernels);
}

// No suffix shows intent in AMD's targets, so it takes a large file to make this plausible.
bool is_for_other_generations(const Case& c) {
  return c.module.vendor == Vendor::amd && c.file.intent.is_large() &&
         is_for_other_chips(c.module, c.file.gpu);
}

bool has_only_suffixed_targets(const Case& c) {
  return is_architecture_specific(c.module);
}

bool has_only_retired_targets(const Case& c) {
  return c.module.vendor == Vendor::nvidia && c.file.intent.is_large() &&
         is_for_retired_gpus(c.module);
}

bool has_only_newer_targets(const Case& c) {
  const unsigned oldest = oldest_target(c.module);
  return oldest > c.file.gpu.sm && (c.file.intent.is_large() || oldest <= kNewestPlainMinimum);
}

bool is_named_without_replacement(const Case& c) {
  return c.module.vendor == Vendor::nvidia && mentions_another_gpu(c);
}

// A file that was meant for the GPU may simply offer much more to others.
bool little_loads(const Case& c) {
  if (!c.file.little_loads) return false;
  const bool for_other_gpus = is_for_other_generations(c) || has_only_suffixed_targets(c) ||
                              (has_only_newer_targets(c) && !has_only_retired_targets(c));
  return !c.file.knows_gpu || !for_other_gpus || is_in_dispatching_file(c) ||
         has_earlier_sibling(c);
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
    {"dispatched-sibling", is_dispatched_sibling, Gap::dispatched},
    {"earlier-sibling", has_earlier_sibling, Gap::family_hole},
    {"named-for-another-gpu", is_named_for_another_gpu, Gap::deliberate},
    {"dispatched", is_dispatched, Gap::dispatched},
    // What every other GPU gets is not picked by GPU, even in a file that does that.
    {"common-code", is_in_dispatching_file, Gap::mistake},
    {"other-generations", is_for_other_generations, Gap::architecture_specific},
    {"architecture-specific", has_only_suffixed_targets, Gap::architecture_specific},
    {"retired-targets", has_only_retired_targets, Gap::retired_targets},
    {"newer-targets", has_only_newer_targets, Gap::newer_targets},
    {"named-without-replacement", is_named_without_replacement, Gap::unmatched},
    {"dropped-target", always, Gap::mistake},
});

bool few_kernels_load(const File& file, const std::vector<Outcome>& outcomes) {
  const auto& present = file.loaded.kernels();
  std::unordered_set<std::string_view> absent;
  for (std::size_t part = 0; part < outcomes.size(); ++part) {
    if (outcomes[part].load != Load::missing || file.loaded.replaces(part)) continue;
    for (const std::string_view name : file.intent.library().parts[part].module->kernel_names) {
      if (!present.contains(name)) absent.insert(name);
    }
  }
  return present.size() * kLeastShare < present.size() + absent.size();
}

File file_on(const Device& gpu, const Intent& intent, const std::vector<Outcome>& outcomes) {
  File file{intent, gpu, Loaded(intent, outcomes)};
  file.little_loads = !intent.library().alternatives && few_kernels_load(file, outcomes) &&
                      !has_host_picked_code(intent.library(), gpu);
  // A lone module or kernel shows nothing: libraries keep one for all GPUs, to probe them.
  file.knows_gpu = intent.is_large() && file.loaded.kernels().size() > 1 &&
                   std::ranges::count(outcomes, Load::native, &Outcome::load) > 1;
  return file;
}

// PTX that is no reason to say `jit`.
bool is_never_needed(const File& file, std::size_t part, const Outcome& outcome) {
  const Intent::OfPart& shown = file.intent.of(part);
  const bool probe = file.intent.dispatches() && outcome.ptx_bytes > 0 &&
                     outcome.ptx_bytes <= kEmptyKernelPtxBytes;
  // The catch-all version of kernels that have a version of their own for this GPU.
  return probe || (outcome.load == Load::jit && shown.has_fewer_targets &&
                   !shown.only_header_kernels && file.loaded.replaces(part, Load::native));
}

// A doubtful gap is always a warning. It also makes the verdict `partial`, unless such modules are
// the exception in a large file, or the file shows by its kernels' names that it picks by GPU.
void set_aside_doubtful_gaps(const File& file, std::vector<Classification>& parts) {
  if (file.little_loads || file.intent.library().alternatives) return;
  const auto is_doubtful = [](const Classification& part) {
    return part.gap >= Gap::architecture_specific && part.gap <= Gap::unmatched;
  };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(parts, is_doubtful));
  const bool few = file.intent.is_large() && count * kFewShare < parts.size();
  if (!few && file.intent.named_for_a_gpu() < 2) return;
  for (Classification& part : parts) part.counts = part.counts && !is_doubtful(part);
}

}  // namespace

std::vector<Classification> classify(const Intent& intent, const std::vector<Outcome>& outcomes,
                                     const Device& device) {
  std::vector<Classification> parts(outcomes.size());
  if (intent.with_fewer_targets() == 0 &&
      std::ranges::count(outcomes, Load::missing, &Outcome::load) == 0)
    return parts;
  const File file = file_on(device, intent, outcomes);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (outcomes[part].load != Load::missing) {
      parts[part].counts = !is_never_needed(file, part, outcomes[part]);
      continue;
    }
    const Case gap{file, intent.built(part), intent.of(part), part, file.loaded.replaces(part)};
    const Rule& rule =
        *std::ranges::find_if(kRules, [&](const Rule& each) { return each.applies(gap); });
    parts[part] = {rule.gap, rule.name, !is_intended(rule.gap)};
  }
  set_aside_doubtful_gaps(file, parts);
  return parts;
}

std::vector<std::string_view> gap_rule_names() {
  std::vector<std::string_view> names(kRules.size());
  std::ranges::transform(kRules, names.begin(), &Rule::name);
  return names;
}

}  // namespace gpuship::compat
