#include "findings/conflicts.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/nested_path.h"
#include "base/text.h"
#include "findings/reasons.h"
#include "findings/remedies.h"

namespace gpuship::findings {
namespace {

using Errors = std::vector<const compat::LoadProblem*>;

std::set<std::string> gpu_package_names(const compat::Input& input) {
  std::set<std::string> names;
  for (const compat::GpuPackage& each : input.packages()) names.insert(name_of(each.package));
  for (const auto& [path, file] : input.closure().loading.files) {
    if (file.uses_gpu) names.insert(name_of(input.owner_of(path)));
  }
  return names;
}

std::vector<Finding> describe_shared_files(const compat::Input& input, const Errors& errors,
                                           const std::set<std::string>& gpu_packages,
                                           const catalog::Catalog& catalog) {
  std::map<std::vector<std::string>, std::vector<const FileConflict*>> by_rivals;
  for (const FileConflict& conflict : input.inventory().file_conflicts)
    by_rivals[conflict.packages].push_back(&conflict);
  std::vector<Finding> findings;
  for (const auto& [rivals, conflicts] : by_rivals) {
    const FileConflict& first = *conflicts.front();
    std::vector<std::string> names;
    Finding finding = make_finding(FindingCode::file_conflict, first.path, "", {}, catalog);
    bool matters = std::ranges::any_of(
        rivals, [&](const std::string& name) { return gpu_packages.contains(name); });
    for (const FileConflict* conflict : conflicts) {
      names.emplace_back(base_name(conflict->path));
      if (conflicts.size() > 1) finding.paths.push_back(conflict->path);
      matters = matters || std::ranges::count(errors, conflict, &compat::LoadProblem::conflict) > 0;
    }
    finding.message = fmt::format(
        "Each installs its own {}, in the same place. {}", in_words(names, 3),
        first.winner.empty() ? "Whose is there cannot be told."
                             : fmt::format("The one that is there is from {}.", first.winner));
    finding.place = in_words(rivals);
    finding.remedies = remedies_for(first, input);
    if (!finding.remedies.empty()) finding.fix = fix_in_words(finding.remedies);
    findings.push_back(matters ? std::move(finding) : as_warning(std::move(finding)));
  }
  return findings;
}

Finding describe_refusal(const Package& package, const compat::LoadFailure& refusal,
                         const compat::Input& input, const catalog::Catalog& catalog) {
  Finding finding =
      make_finding(FindingCode::version_conflict, package.files.front(),
                   fmt::format("It is {}.", describe(compat::Cause(refusal))), {}, catalog);
  finding.place = package.title();
  finding.users_see = R"("were compiled with different CUDA versions", when it is imported)";
  finding.remedies = {
      fit_to(*input.requirements().named(refusal.package, package), package, input, catalog)};
  finding.fix = fix_in_words(finding.remedies);
  return finding;
}

Finding describe_unmet(const std::vector<compat::Want>& wants, Severity severity,
                       const compat::Input& input, const catalog::Catalog& catalog) {
  const Package& package = *wants.front().by;
  Finding finding = make_finding(
      FindingCode::version_conflict,
      package.files.empty() ? input.inventory().artifact : package.files.front(), "", {}, catalog);
  std::vector<std::string> clauses;
  for (const compat::Want& want : wants) {
    add_once(clauses, fmt::format("{}{} ({} is installed)", want.requirement->name,
                                  want.requirement->specifier,
                                  want.installed == nullptr ? "none" : want.installed->version));
    std::ranges::move(remedies_for(want, input, catalog), std::back_inserter(finding.remedies));
  }
  finding.message = fmt::format("It requires {}{}.", in_words(clauses, 4),
                                severity == Severity::error ? ", and its files bear that out" : "");
  finding.severity = severity;
  finding.package = package.name;
  finding.place = package.title();
  finding.fix = fix_in_words(finding.remedies);
  // The finding for the files that fail has weighed who should change.
  finding.remedies.clear();
  return finding;
}

}  // namespace

std::vector<Finding> describe_conflicts(const compat::Input& input, const Errors& errors,
                                        const catalog::Catalog& catalog) {
  const std::set<std::string> gpu_packages = gpu_package_names(input);
  std::vector<Finding> findings = describe_shared_files(input, errors, gpu_packages, catalog);
  for (const compat::GpuPackage& each : input.packages()) {
    if (each.refusal)
      findings.push_back(describe_refusal(*each.package, *each.refusal, input, catalog));
  }
  std::set<std::tuple<std::string, std::string, bool>> named;
  for (const Package* package : input.requirements().packages()) {
    std::map<Severity, std::vector<compat::Want>> unmet;
    for (const compat::Want& want : input.requirements().of(package)) {
      const bool borne_out = std::ranges::any_of(errors, [&](const compat::LoadProblem* problem) {
        return problem->unmet && problem->unmet->by == package &&
               problem->unmet->requirement == want.requirement;
      });
      // One that seems absent may be in a folder that we were not shown.
      const bool matters =
          !want.is_met && want.installed != nullptr &&
          (gpu_packages.contains(package->name) || gpu_packages.contains(want.installed->name));
      if (!borne_out && !matters) continue;
      // Where many ask the same of one package, it is that one which has to change.
      if (compat::is_framework(want.installed, catalog) ||
          named.emplace(want.requirement->name, want.requirement->specifier, borne_out).second)
        unmet[borne_out ? Severity::error : Severity::warning].push_back(want);
    }
    for (const auto& [severity, wants] : unmet)
      findings.push_back(describe_unmet(wants, severity, input, catalog));
  }
  return findings;
}

}  // namespace gpuship::findings
