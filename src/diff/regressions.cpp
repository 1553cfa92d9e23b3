#include "diff/regressions.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "check/findings.h"
#include "model/stable_path.h"

namespace gpuship::diff {
namespace {

using check::Judgement;
using check::Verdict;

// Empty if it is no worse.
std::string worsening(const Judgement& before, const Judgement& after) {
  if (before.verdict == Verdict::partial && after.verdict == Verdict::partial &&
      after.modules.missing > before.modules.missing) {
    return fmt::format("Now {} cannot load, up from {}.", counted(after.modules.missing, "module"),
                       with_commas(before.modules.missing));
  }
  if (before.verdict >= Verdict::none || after.verdict <= before.verdict) return {};
  return fmt::format("It was {} and is now {}: {}.", name_of(before.verdict),
                     name_of(after.verdict), after.reason);
}

}  // namespace

Finding Regressions::worded(const std::string& path, std::string message) const {
  return check::make_finding("regression", path, std::move(message), {}, catalog_);
}

void Regressions::add(Finding finding, const Device& gpu, policy::Ruling ruling) {
  policy::mark(finding, ruling);
  const auto [place, fresh] = places_.try_emplace(
      {finding.path, finding.message, finding.policy_line, finding.severity}, findings.size());
  if (fresh) findings.push_back(std::move(finding));
  findings[place->second].gpus.push_back(gpu.name);
}

void Regressions::add(const Finding& finding, const Device& gpu) {
  add(finding, gpu, acceptor_.rule(finding.path, &gpu, {{"regression"}}).front());
}

void Regressions::add_verdicts(const check::Result& before, const check::Result& after) {
  const auto add_if_worse = [&](const std::string& path, const Judgement& was,
                                const Judgement& is) {
    const std::string message = worsening(was, is);
    if (message.empty()) return false;
    Finding finding = worded(path, message);
    if (is.verdict == Verdict::unknown) finding.severity = Severity::warning;
    if (is.verdict == Verdict::jit) finding.users_see = catalog_.explanation("jit-only")->users_see;
    finding.fix = "Put the target back into the build; `gpuship check` says which. " + finding.fix;
    add(finding, after.gpu);
    return true;
  };
  std::map<std::string, const Judgement*> earlier;
  for (const check::FileResult& file : before.files)
    earlier[stable_path(before_.artifact, file.path)] = &file.judgement;
  // A file says more than the whole, unless all went the same way.
  bool explained = false;
  if (after.files.size() > 1 && after.judgement.verdict != Verdict::none) {
    for (const check::FileResult& file : after.files) {
      const auto was = earlier.find(stable_path(after_.artifact, file.path));
      if (was != earlier.end() && add_if_worse(file.path, *was->second, file.judgement))
        explained = explained || file.judgement.verdict != Verdict::unknown;
    }
  }
  if (!explained) add_if_worse(after_.artifact, before.judgement, after.judgement);
}

void Regressions::add_floor(const check::Result& before, const check::Result& after) {
  const Judgement& is = after.judgement;
  const std::string old_text = check::software_text(before.judgement, before.gpu);
  const std::string new_text = check::software_text(is, after.gpu);
  if (!before.judgement.floor || !is.floor ||
      is.floor->release <= before.judgement.floor->release || old_text == new_text)
    return;
  Finding finding =
      worded(after_.artifact, fmt::format("The oldest driver rose from {} to {} ({}).", old_text,
                                          new_text, is.floor->reason));
  finding.users_see = "an error at start or at the first launch, on a driver that worked before";
  finding.fix = "Remove the cause, or tell users. " + finding.fix;
  const bool allowed =
      (is.min_driver && settings_.max_driver && settings_.max_driver->satisfies(*is.min_driver)) ||
      (is.min_rocm && settings_.max_rocm >= is.min_rocm);
  if (allowed) {
    finding.severity = Severity::warning;
    finding.message += " That is within the policy's limit.";
  }
  add(finding, after.gpu);
}

void Regressions::add_kernels(const Device& gpu, const std::set<std::string_view>& kernels,
                              std::string_view what_happened) {
  std::vector<policy::Case> cases;
  cases.reserve(kernels.size());
  for (const std::string_view& kernel : kernels)
    cases.push_back({"regression", nullptr, {&kernel, 1}});
  const std::vector<policy::Ruling> rulings = acceptor_.rule(after_.artifact, &gpu, cases);
  std::map<policy::Ruling, std::set<std::string_view>> groups;
  for (std::size_t index = 0; index < cases.size(); ++index)
    groups[rulings[index]].insert(cases[index].kernels.front());
  for (const auto& [ruling, group] : groups) {
    Finding finding =
        worded(after_.artifact,
               fmt::format("{} that ran here {}.", counted(group.size(), "kernel"), what_happened));
    finding.families = check::families_of({group.begin(), group.end()});
    finding.message += check::name_families(finding.families, 4);
    finding.fix =
        "Look at the targets and the architecture guards of these kernels. " + finding.fix;
    add(std::move(finding), gpu, ruling);
  }
}

}  // namespace gpuship::diff
