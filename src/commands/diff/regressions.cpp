#include "commands/diff/regressions.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "findings/make.h"
#include "findings/reasons.h"
#include "model/stable_path.h"

namespace gpuship::diff {
namespace {

using compat::Judgement;
using compat::Verdict;

bool misses_more(const Judgement& before, const Judgement& after) {
  return before.verdict == Verdict::partial && after.verdict == Verdict::partial &&
         after.modules.missing > before.modules.missing;
}

bool is_worse(Verdict before, Verdict after) {
  return (before == Verdict::unknown && after == Verdict::none) ||
         (before < Verdict::none && after > before);
}

}  // namespace

bool has_judged_code(const compat::Verdicts& report) {
  return std::ranges::any_of(report.files, [](const auto& file) { return file.modules > 0; }) ||
         std::ranges::any_of(report.results, [](const compat::Result& result) {
           return result.judgement.verdict < Verdict::none;
         });
}

Finding Regressions::worded(const std::string& path, std::string message) const {
  return findings::make_finding(FindingCode::regression, path, std::move(message), {}, catalog_);
}

void Regressions::add(const Loss& loss, Finding finding, const Device& gpu, policy::Match match) {
  policy::mark(finding, match);
  const auto [place, fresh] =
      places_.try_emplace({finding.path, loss, match, finding.severity}, findings.size());
  if (fresh) findings.push_back(std::move(finding));
  findings[place->second].gpus.push_back(gpu.name);
}

void Regressions::add(const Loss& loss, const Finding& finding, const Device& gpu) {
  add(loss, finding, gpu,
      acceptor_.match(finding.path, &gpu, {{.code = finding.code, .demand = finding.demand}})
          .front());
}

bool Regressions::add_if_worse(const std::string& path, const Judgement& was, const Judgement& is,
                               const Device& gpu) {
  const bool more = misses_more(was, is);
  if (!more && !is_worse(was.verdict, is.verdict)) return false;
  Finding finding =
      worded(path, more ? fmt::format("Now {} cannot load, up from {}.",
                                      counted(is.modules.missing, "module"),
                                      with_commas(was.modules.missing))
                        : fmt::format("It was {} and is now {}: {}.", name_of(was.verdict),
                                      name_of(is.verdict), findings::reason_of(is)));
  // What was judged before and is simply gone leaves no doubt.
  const bool all_gone = was.modules.loading() > 0 && !has_judged_code(after_) && after_.whole;
  if (all_gone) finding.message += " No compiled code is left that the driver is given.";
  const bool doubtful =
      is.verdict == Verdict::unknown || (was.verdict == Verdict::unknown && !after_.files.empty());
  if (doubtful && !all_gone) finding.severity = Severity::warning;
  if (is.verdict == Verdict::jit)
    finding.users_see = catalog_.explanation(FindingCode::jit_only).users_see;
  finding.fix = "Put the target back into the build; `gpuship check` says which. " + finding.fix;
  add(more ? Loss(MoreMissing(was.modules.missing, is.modules.missing))
           : Loss(Worse{was.verdict, is.verdict, is.cause, all_gone}),
      finding, gpu);
  return true;
}

void Regressions::add_verdicts(const compat::Result& before, const compat::Result& after) {
  std::map<std::string, const Judgement*> earlier;
  for (const compat::FileResult& file : before.files)
    earlier[stable_path(before_.artifact, file.path)] = &file.judgement;
  // A file says more than the whole, unless all went the same way.
  bool explained = false;
  if (after.files.size() > 1 && after.judgement.verdict != Verdict::none) {
    for (const compat::FileResult& file : after.files) {
      const auto was = earlier.find(stable_path(after_.artifact, file.path));
      if (was != earlier.end() && add_if_worse(file.path, *was->second, file.judgement, after.gpu))
        explained = explained || file.judgement.verdict != Verdict::unknown;
    }
  }
  if (!explained) add_if_worse(after_.artifact, before.judgement, after.judgement, after.gpu);
}

void Regressions::add_minimum(const compat::Result& before, const compat::Result& after) {
  const std::optional<compat::Minimum>& was = before.judgement.minimum;
  const std::optional<compat::Minimum>& is = after.judgement.minimum;
  if (!was || !is || !is->is_above(*was)) return;
  add_rise(Rise(was->release, is->release, is->requirement.need), after.gpu,
           findings::describe_rise(*was, *is), {.driver = is->driver, .rocm = is->rocm});
}

void Regressions::add_image_demand(const compat::Result& before, const compat::Result& after) {
  const Judgement& was = before.judgement;
  const std::optional<DriverVersion>& asked = after.judgement.image_driver;
  const auto was_needed = [&](const std::optional<DriverVersion>& driver) {
    return driver && asked && driver->branch() >= asked->branch();
  };
  if (!asked || was.verdict == Verdict::none || was_needed(was.image_driver) ||
      (was.minimum && was_needed(was.minimum->driver)))
    return;
  add_rise(ImageRise{compat::Release::Kind::driver, asked->text()}, after.gpu,
           fmt::format("The image now asks for driver {}.", asked->text()), {.driver = asked});
}

void Regressions::add_rise(const Loss& loss, const Device& gpu, const std::string& message,
                           const Demand& demand) {
  Finding finding = worded(after_.artifact, message);
  finding.users_see = "an error at start or at the first launch, on a driver that worked before";
  finding.fix = "Remove the cause, or tell users. " + finding.fix;
  finding.demand = demand;
  const bool allowed =
      (demand.driver && settings_.max_driver && settings_.max_driver->satisfies(*demand.driver)) ||
      (demand.rocm && settings_.max_rocm >= demand.rocm);
  if (allowed) {
    finding.severity = Severity::warning;
    finding.message += " That is within the policy's limit.";
  }
  add(loss, finding, gpu);
}

void Regressions::add_if_unknown(const compat::Result& before, const compat::Result& after,
                                 bool named) {
  if (before.judgement.verdict != Verdict::unknown || after.judgement.verdict != Verdict::unknown ||
      !before_.whole || !after_.whole)
    return;
  if (!before_.files.empty() && after_.files.empty()) {
    add(AllGone(), worded(after_.artifact, "All its compiled code is gone."), after.gpu);
    return;
  }
  if (!named) return;
  add(Loss(std::in_place_type<NoVerdict>, after.judgement.cause),
      findings::make_finding(FindingCode::no_verdict, after_.artifact,
                             fmt::format("Neither release has a verdict: {}.",
                                         findings::describe(after.judgement.cause)),
                             {}, catalog_),
      after.gpu);
}

void Regressions::add_kernels(const Device& gpu, const std::set<std::string_view>& kernels,
                              KernelLoss loss) {
  std::vector<policy::Case> cases;
  cases.reserve(kernels.size());
  for (const std::string_view& kernel : kernels)
    cases.push_back({FindingCode::regression, nullptr, {&kernel, 1}});
  const std::vector<policy::Match> matches = acceptor_.match(after_.artifact, &gpu, cases);
  std::map<policy::Match, std::set<std::string_view>> groups;
  for (std::size_t index = 0; index < cases.size(); ++index)
    groups[matches[index]].insert(cases[index].kernels.front());
  for (const auto& [match, group] : groups) {
    Finding finding = worded(
        after_.artifact,
        fmt::format("{} that ran here {}.", counted(group.size(), "kernel"),
                    loss == KernelLoss::absent ? "can no longer load" : "turned into a stub"));
    finding.families = findings::families_of({group.begin(), group.end()});
    finding.message += findings::name_families(finding.families, 4);
    finding.fix =
        "Look at the targets and the architecture guards of these kernels. " + finding.fix;
    add(Kernels(loss, group), std::move(finding), gpu, match);
  }
}

}  // namespace gpuship::diff
