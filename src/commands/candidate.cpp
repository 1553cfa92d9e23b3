#include "commands/candidate.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "findings/reasons.h"
#include "output/check_report.h"

namespace gpuship {
namespace {

using compat::Verdict;
using Fate = Candidate::Outcome;

std::string built_for(const std::vector<std::string>& targets, const Device& gpu) {
  std::set<unsigned> built;
  for (const std::string& name : targets) built.insert(parse_target_name(name).sm);
  if (gpu.vendor == Vendor::nvidia && gpu.sm < *built.begin())
    return fmt::format("built for {} and newer", capability_text(*built.begin()));
  if (gpu.vendor == Vendor::nvidia && *built.begin() > 0 && gpu.sm > *built.rbegin())
    return fmt::format("built for {} and older", capability_text(*built.rbegin()));
  return "built for " + in_words(targets);
}

std::string reason_for(const compat::Result& result, const Candidate& candidate) {
  const compat::PackageResult* blamed =
      result.packages.empty() ? nullptr : &result.packages.front();
  std::string reason = findings::reason_of(result.judgement);
  if (blamed != nullptr && !blamed->follows.empty())
    reason = "it needs " + blamed->follows + ", which does not run";
  const auto finding = std::ranges::find_if(candidate.report.findings, [&](const Finding& each) {
    return each.severity == Severity::error && !each.targets.empty() &&
           std::ranges::count(each.gpus, result.gpu.name) > 0;
  });
  if (result.judgement.cause == compat::Cause(compat::Reason::no_code) &&
      finding != candidate.report.findings.end())
    reason = built_for(finding->targets, result.gpu);
  if (result.judgement.cause == compat::Cause(compat::Reason::driver_too_old) &&
      result.judgement.minimum)
    reason = fmt::format("needs driver {}: {}", findings::software_text(result.judgement.minimum),
                         findings::need_of(result.judgement));
  if (!reason.empty() && blamed != nullptr && blamed->follows.empty() &&
      normal_package_name(blamed->name) != candidate.release.name)
    reason = fmt::format("its {} {}: {}", blamed->name, blamed->version, reason);
  if (candidate.report.results.size() == 1 || candidate.report.survey) return reason;
  return fmt::format("on {}, {}", machine_name(result, candidate.report), reason);
}

}  // namespace

void narrow(findings::Report& report, const std::set<std::string>& names, const std::string& own,
            const catalog::Catalog& catalog) {
  const auto is_others = [&](const std::string& name) {
    return !names.contains(normal_package_name(name));
  };
  std::erase_if(report.findings, [&](const Finding& each) {
    return is_others(each.package) && !leaves_job_undone(each);
  });
  for (compat::Result& result : report.results) {
    std::erase_if(result.files,
                  [&](const compat::FileResult& file) { return is_others(file.package); });
    const auto counts = [&](const compat::PackageResult& each) {
      return !is_others(each.name) && (each.has_say || normal_package_name(each.name) == own);
    };
    // One without GPU code runs wherever the framework does.
    const bool has_own = std::ranges::any_of(result.packages, counts);
    std::erase_if(result.packages, [&](const compat::PackageResult& each) {
      return has_own ? !counts(each) : catalog.framework(each.name) == nullptr;
    });
    result.judgement =
        result.packages.empty()
            ? compat::Judgement{compat::decide({.undecidable = compat::Reason::no_gpu_code})}
            : result.packages.front().judgement;
  }
}

const compat::Result* worst_result(const findings::Report& report) {
  if (report.survey || report.results.empty()) return nullptr;
  return &*std::ranges::min_element(report.results, {}, [](const compat::Result& each) {
    return gravity_of(each.judgement.verdict);
  });
}

void conclude(Candidate& candidate) {
  const findings::Report& report = candidate.report;
  const auto undone = std::ranges::find_if(report.findings, leaves_job_undone);
  const auto error = std::ranges::find(report.findings, Severity::error, &Finding::severity);
  const compat::Result* worst = worst_result(report);
  const bool is_judged = worst != nullptr;
  const bool falls_short = is_judged && worst->judgement.verdict > Verdict::jit;
  candidate.outcome = error == report.findings.end() ? Fate::runs : Fate::fails;
  if (falls_short)
    candidate.outcome = worst->judgement.verdict == Verdict::unknown ? Fate::unknown : Fate::fails;
  if (error != report.findings.end()) candidate.reason = error->message;
  if (falls_short || (is_judged && error == report.findings.end()))
    candidate.reason = reason_for(*worst, candidate);
  if (undone == report.findings.end()) return;
  candidate.outcome = Fate::unreadable;
  candidate.reason = undone->message;
}

}  // namespace gpuship
