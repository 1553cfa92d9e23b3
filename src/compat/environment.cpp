#include "compat/environment.h"

#include <algorithm>
#include "base/text.h"

namespace gpuship::compat {
namespace {

bool fails(const PackageEvaluation& package) {
  return package.judgement.verdict == Verdict::none;
}

// A vendor's library without code for the GPU fails only the calls into it, and so stops nobody.
// Nor does a compiler.
bool stops_others(const PackageEvaluation& each) {
  return each.has_say && fails(each) && !each.own->is_vendors && !each.by_compiler &&
         each.own->package != nullptr;
}

bool waits_for_same_driver(const Judgement& base, const Judgement& other) {
  return base.cause == Cause(Reason::driver_too_old) && other.cause == base.cause && base.minimum &&
         other.minimum && !other.minimum->is_above(*base.minimum);
}

void follow(const PackageEvaluation& base, PackageEvaluation& other) {
  const bool stands_on_it = other.own->stands_on.contains(base.own->package);
  const bool came_with_it = other.own->is_vendors &&
                            base.own->stands_on.contains(other.own->package) &&
                            (fails(other) || other.judgement.verdict == Verdict::partial);
  // A cause of its own is still there when the other's is mended.
  if (std::holds_alternative<LoadFailure>(other.judgement.cause) &&
      (other.judgement.cause != base.judgement.cause || (stands_on_it && other.own->is_at_fault)))
    return;
  if (!stands_on_it && !came_with_it && !waits_for_same_driver(base.judgement, other.judgement))
    return;
  other.follows = base.own->package;
  if (stands_on_it && !fails(other))
    static_cast<Decision&>(other.judgement) = decide({.blocker = Reason::stands_on_failed_package});
}

// The first of the highest, and so what the others came with.
std::string who_sets_minimum(const std::vector<const PackageEvaluation*>& packages,
                             const Judgement& whole) {
  const PackageEvaluation* first = nullptr;
  for (const PackageEvaluation* each : packages) {
    const std::optional<Minimum>& own = each->judgement.minimum;
    if (own && whole.minimum && own->requirement.need == whole.minimum->requirement.need &&
        (first == nullptr || each->own < first->own))
      first = each;
  }
  return first == nullptr ? "" : name_of(first->own->package);
}

}  // namespace

void pass_on_failures(std::vector<PackageEvaluation>& packages) {
  for (const PackageEvaluation& base : packages) {
    if (!stops_others(base) || base.follows != nullptr) continue;
    for (PackageEvaluation& other : packages) {
      if (&other != &base && other.follows == nullptr) follow(base, other);
    }
  }
  std::ranges::stable_sort(packages, {}, [](const PackageEvaluation& each) {
    return std::tuple(!each.has_say && each.follows == nullptr, gravity_of(each.judgement.verdict),
                      each.follows != nullptr);
  });
}

Evidence weigh_packages(const std::vector<PackageEvaluation>& packages, const Device& gpu,
                        const catalog::Catalog& catalog, Judgement& whole) {
  std::vector<const PackageEvaluation*> counted;
  std::vector<const Judgement*> judgements;
  for (const PackageEvaluation& each : packages) {
    if (!each.has_say) continue;
    counted.push_back(&each);
    judgements.push_back(&each.judgement);
  }
  add_totals(judgements, gpu, catalog, whole);
  Evidence evidence = evidence_of(judgements);
  const auto is_named = [](const PackageEvaluation& each) { return each.own->package != nullptr; };
  if (std::ranges::count_if(packages, is_named) < 2) return evidence;

  whole.minimum_set_by = who_sets_minimum(counted, whole);
  const PackageEvaluation& worst = *counted.front();
  evidence.remark = {};
  if (worst.judgement.verdict == Verdict::native) return evidence;
  for (std::optional<Cause>* cause : {&evidence.failure, &evidence.doubt, &evidence.jit}) {
    if (*cause) *cause = worst.judgement.cause;
  }
  for (const PackageEvaluation* each : counted) {
    if (each->judgement.verdict == worst.judgement.verdict && each->follows == nullptr)
      add_once(whole.blamed,
               each->own->package == nullptr ? "files of no package" : each->own->package->name);
  }
  const bool is_stood_on = std::ranges::any_of(packages, [](const PackageEvaluation& each) {
    return !each.own->is_vendors && each.own->stands_on.contains(each.follows);
  });
  const bool only_libraries_run = std::ranges::all_of(
      counted, [](const PackageEvaluation* each) { return fails(*each) || each->own->is_vendors; });
  if (!stops_others(worst) || (!is_stood_on && !only_libraries_run)) return evidence;
  evidence.useless = worst.judgement.cause;
  if (!worst.judgement.minimum) whole.minimum.reset();
  return evidence;
}

}  // namespace gpuship::compat
