#include "compat/evaluate_file.h"

#include <algorithm>
#include <map>

#include "compat/container_image.h"
#include "compat/nvidia.h"

namespace gpuship::compat {
namespace {

// A module whose image for this GPU has no kernels is neither support nor a gap, unless that is
// all there is.
std::vector<Outcome> facts_of(const Library& library, const Device& gpu,
                              const catalog::Catalog& catalog) {
  std::vector<Outcome> outcomes = outcomes_on(library, gpu, catalog);
  const bool any_real = std::ranges::any_of(outcomes, [](const Outcome& outcome) {
    return loads(outcome.load) && !outcome.without_kernels;
  });
  for (Outcome& outcome : outcomes) {
    if (outcome.without_kernels && !any_real)
      outcome = {.obstacle = {Obstacle::Kind::without_kernels}};
  }
  return outcomes;
}

bool nothing_loads(const std::vector<Outcome>& outcomes) {
  return std::ranges::all_of(outcomes, [](const Outcome& outcome) {
    return outcome.load == Load::missing || (loads(outcome.load) && outcome.without_kernels);
  });
}

// An empty kernel that probes the GPU is no support for it, so a file with no more has no code.
std::vector<Classification> classify_beside_probes(const Input& input, const Library& library,
                                                   const Device& gpu,
                                                   std::vector<Outcome>& outcomes) {
  std::vector<Classification> parts(outcomes.size());
  if (nothing_loads(outcomes)) return parts;
  parts = classify(input.intent_of(library), outcomes, gpu, input.intent_is_stated());
  if (std::ranges::count(outcomes, Load::missing, &Outcome::load) == 0) return parts;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const Outcome& outcome = outcomes[index];
    if (outcome.load == Load::unknown ||
        (loads(outcome.load) && !outcome.without_kernels && parts[index].counts))
      return parts;
  }
  for (Outcome& outcome : outcomes) {
    if (loads(outcome.load)) outcome.without_kernels = true;
  }
  return std::vector<Classification>(outcomes.size());
}

// Counts a library's parts on one GPU and one driver, and groups those that do not simply load.
class Tally {
 public:
  Tally(const Library& library, const std::vector<Outcome>& outcomes,
        const std::vector<Classification>& parts, const Device& gpu, Software software,
        const catalog::Catalog& catalog)
      : library_(library),
        gpu_(gpu),
        software_(std::move(software)),
        catalog_(catalog),
        nothing_loads_(nothing_loads(outcomes)),
        host_code_may_serve_(nothing_loads_ && has_host_picked_code(library, gpu)) {
    for (std::size_t index = 0; index < outcomes.size(); ++index)
      add(library.parts[index], outcomes[index], parts[index]);
    counts_.unjudged = library.module_count - counts_.loading() - counts_.missing;
  }

  const ModuleCounts& counts() const { return counts_; }
  std::uint64_t ptx_bytes() const { return ptx_bytes_; }
  // Nothing if no image fits the GPU.
  const std::optional<Requirement>& requirement() const { return requirement_; }

  Evidence evidence() const {
    using Of = Share::Of;
    const bool amd = gpu_.vendor == Vendor::amd;
    const std::size_t judged = counts_.loading() + counts_.missing;
    Evidence evidence{.any_loads = counts_.loading() > 0, .doubt = doubt_};
    if (counts_.missing > 0 && evidence.any_loads) {
      evidence.failure = Share{Of::modules_that_fail, counts_.missing, judged};
    } else if (old_runtime_) {
      evidence.failure = *old_runtime_;
    } else if (too_old_) {
      evidence.failure = amd ? Reason::rocm_too_old : Reason::driver_too_old;
    }
    const Of compiled = amd ? Of::modules_from_spirv : Of::modules_from_ptx;
    if (counts_.jit > 0)
      evidence.jit = Share{relinked_ ? Of::modules_relinked : compiled, counts_.jit, judged};
    if (set_aside_ > 0) evidence.remark = Share{Of::modules_set_aside, set_aside_};
    if (host_code_may_serve_) evidence.undecidable = Reason::only_host_picked_loads;
    return evidence;
  }

  std::vector<Problem> problems() const {
    std::vector<Problem> problems;
    problems.reserve(problems_.size());
    for (const auto& [key, problem] : problems_) {
      problems.push_back(problem);
      problems.back().whole_file = problem.parts.size() == library_.parts.size();
    }
    return problems;
  }

 private:
  void add(const Part& part, const Outcome& outcome, const Classification& classification) {
    if (outcome.load == Load::missing) {
      add_missing(part, outcome, classification);
    } else if (outcome.load == Load::unknown) {
      add_unknown(part, outcome);
    } else if (!outcome.without_kernels && classification.counts) {
      add_fitting(part, outcome);
    }
  }

  void add_missing(const Part& part, const Outcome& outcome, const Classification& classification) {
    if (classification.counts) ++counts_.missing;
    if (!classification.counts && classification.gap == Gap::dispatched) ++set_aside_;
    note(part, nothing_loads_ ? Problem{NoCode{outcome.obstacle}, host_code_may_serve_}
                              : Problem{ModuleGap{classification.gap, outcome.obstacle}});
  }

  void add_unknown(const Part& part, const Outcome& outcome) {
    // Whatever else is in doubt, code does not load on a driver that is too old for it.
    if (outcome.requirement.need.kind != Need::Kind::none && is_met(outcome.requirement) == false) {
      add_fitting(part, outcome);
      return;
    }
    if (!doubt_) doubt_ = outcome.obstacle;
    note(part, outcome.disputed ? Problem{Disputed{outcome.obstacle}}
                                : Problem{NotUnderstood{outcome.obstacle}});
  }

  void add_fitting(const Part& part, const Outcome& outcome) {
    const Requirement& of_code = outcome.requirement;
    if (outcome.old_runtime != 0) {
      ++counts_.missing;
      old_runtime_ = {outcome.old_runtime, of_code.need};
      note(part, {TooOld{of_code.need, of_code.release, std::to_string(outcome.old_runtime),
                         TooOld::What::linked_runtime}});
      return;
    }
    Requirement requirement = gpu_requirement(gpu_);
    const bool gpu_is_known = requirement.exact;
    requirement.raise_to(of_code);
    if (!requirement_) requirement_ = requirement;
    requirement_->raise_to(requirement);
    const std::optional<bool> met = is_met(requirement);
    if (!met) {
      const Need& need = of_code.need.kind != Need::Kind::none ? of_code.need : requirement.need;
      if (!doubt_) doubt_ = need;
      note(part, {NotUnderstood{need}});
    } else if (!*met) {
      // An unknown GPU is taken to work with the stated driver, so the code is the cause.
      add_too_old(part, gpu_is_known ? requirement : of_code);
    } else if (outcome.load == Load::jit) {
      ++counts_.jit;
      ptx_bytes_ += outcome.ptx_bytes;
      relinked_ = relinked_ || outcome.relinked;
      note(part, {Jit{outcome.relinked}}).ptx_bytes += outcome.ptx_bytes;
    } else {
      ++counts_.native;
    }
  }

  void add_too_old(const Part& part, const Requirement& requirement) {
    ++counts_.missing;
    too_old_ = true;
    const std::optional<Version> last = last_runtime_before(requirement);
    note(part, {TooOld{requirement.need, requirement.release,
                       last ? last->text() : rules_of(gpu_.vendor).version_in(software_),
                       last ? TooOld::What::last_driver_of_gpu : TooOld::What::named_software}});
  }

  std::optional<Version> last_runtime_before(const Requirement& requirement) const {
    const std::optional<Version> last = newest_runtime(gpu_, catalog_);
    return last < requirement.release ? last : std::nullopt;
  }

  std::optional<bool> is_met(const Requirement& requirement) const {
    if (last_runtime_before(requirement)) return false;
    return rules_of(gpu_.vendor).meets(software_, requirement, gpu_, catalog_);
  }

  Problem& note(const Part& part, const Problem& key) {
    Problem& problem = problems_.try_emplace(key, key).first->second;
    problem.parts.push_back(&part);
    return problem;
  }

  const Library& library_;
  const Device& gpu_;
  Software software_;
  const catalog::Catalog& catalog_;
  bool nothing_loads_;
  bool host_code_may_serve_;
  ModuleCounts counts_;
  std::optional<Requirement> requirement_;
  std::map<Problem, Problem> problems_;
  std::optional<Cause> doubt_;
  std::optional<OldRuntime> old_runtime_;
  std::size_t set_aside_ = 0;
  std::uint64_t ptx_bytes_ = 0;
  bool too_old_ = false;
  bool relinked_ = false;
};

bool has_mistake(const std::vector<Classification>& parts) {
  return std::ranges::any_of(
      parts, [](const Classification& part) { return part.counts && part.gap == Gap::mistake; });
}

// True if that would leave nothing. Then the file keeps its verdict, and its package goes without.
bool set_aside_accepted(const Library& library, const std::vector<Outcome>& outcomes,
                        const Machine& machine, std::vector<Classification>& parts) {
  const auto is_accepted = [&](const Part& part) { return machine.accepted.contains(&part); };
  if (nothing_loads(outcomes))
    return !parts.empty() && std::ranges::all_of(library.parts, is_accepted);
  for (std::size_t index = 0; index < parts.size(); ++index)
    parts[index].counts = parts[index].counts && !is_accepted(library.parts[index]);
  return false;
}

std::optional<Cause> blocker_of(const Input& input, const Library& library,
                                const Machine& machine) {
  if (input.is_refused_by_loader(library)) return Reason::refused_by_loader;
  if (machine.has_other_cpu_than(library)) return OtherCpu{machine.gpu.host, library.host};
  const LoadProblem* problem = input.load_problems().of_file(library.path);
  if (problem != nullptr && problem->effect == LoadProblem::Effect::stops && !library.parts.empty())
    return problem->cause;
  if (rules_of(library.vendor).has_dropped(machine.software, machine.gpu))
    return Reason::gpu_dropped;
  return std::nullopt;
}

std::vector<Problem> host_picked_problems(const Library& library, const Device& gpu) {
  const bool any_fits = std::ranges::any_of(library.host_picked, [&](const Module* module) {
    return select(*module, gpu).load != Load::missing;
  });
  return any_fits ? std::vector<Problem>() : std::vector{Problem{NoCode(), true}};
}

// Leaves out what the verdict makes pointless to say.
void fit_to_verdict(FileEvaluation& file, bool may_be_extras) {
  Judgement& judgement = file.judgement;
  // Gaps will still be there after a rebuild for the right CPU; the rest is beside the point.
  if (std::holds_alternative<OtherCpu>(judgement.cause)) {
    std::erase_if(file.problems, [](const Problem& problem) {
      return problem.is<Jit>() || problem.gap() == Gap::deliberate;
    });
  }
  if (!may_be_extras || judgement.cause != Cause(Reason::host_code_picks)) return;
  judgement.modules = {.unjudged = judgement.modules.missing + judgement.modules.unjudged};
  for (Problem& problem : file.problems) problem.doubtful = true;
}

}  // namespace

FileEvaluation evaluate_file(const Input& input, const Library& library, const Machine& machine,
                             const catalog::Catalog& catalog) {
  const Device& gpu = machine.gpu;
  std::vector<Outcome> outcomes = facts_of(library, gpu, catalog);
  const bool only_host_picked = library.parts.empty();
  const bool may_be_extras = library.alternatives && !input.intent_is_stated() &&
                             input.standing_of(library).role == FileRole::optional;
  std::vector<Classification> parts = classify_beside_probes(input, library, gpu, outcomes);
  const bool accepted = set_aside_accepted(library, outcomes, machine, parts);

  // A container image may bring a newer driver than the host has.
  const Tally on_host(library, outcomes, parts, gpu, machine.software, catalog);
  const std::optional<DriverVersion> forward = forward_driver_for(
      library.path, input.inventory().container_images, gpu, machine.software.driver, catalog);
  std::optional<Tally> on_forward;
  if (forward) on_forward.emplace(library, outcomes, parts, gpu, Software{forward}, catalog);
  const bool helped = on_forward && on_forward->counts().missing != on_host.counts().missing;
  const Tally& tally = helped ? *on_forward : on_host;

  Evidence evidence = tally.evidence();
  evidence.blocker = blocker_of(input, library, machine);
  if (const LoadProblem* problem = input.load_problems().of_file(library.path);
      problem != nullptr && evidence.any_loads)
    evidence.doubt = problem->cause;
  if (only_host_picked) evidence.undecidable = Reason::host_code_picks;
  if (forward && helped && gpu.takes_forward_driver != true)
    evidence.undecidable = NeedsForwardDriver{forward->text()};
  if (evidence.any_loads && has_mistake(parts) && !library.alternatives &&
      !has_host_picked_code(library, gpu) && next_to_none_loads(input.intent_of(library), outcomes))
    evidence.useless = Reason::next_to_none_loads;
  // Code that fits the GPU was put there for it.
  evidence.may_go_unused = may_be_extras && (evidence.blocker || !tally.requirement());

  FileEvaluation file{&library,
                      {decide(evidence), tally.counts()},
                      only_host_picked ? host_picked_problems(library, gpu) : tally.problems(),
                      std::move(parts),
                      accepted};
  file.judgement.ptx_bytes = tally.ptx_bytes();
  if (const auto& requirement = tally.requirement();
      requirement && !evidence.blocker && !evidence.useless)
    file.judgement.minimum = minimum_for(*requirement, gpu, catalog);
  if (helped && gpu.takes_forward_driver == true && !evidence.blocker)
    file.judgement.through_driver = forward;
  fit_to_verdict(file, may_be_extras);
  return file;
}

}  // namespace gpuship::compat
