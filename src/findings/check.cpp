#include "findings/check.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "compat/generations.h"
#include "findings/claims.h"
#include "findings/compilers.h"
#include "findings/kernels.h"
#include "findings/loading.h"
#include "findings/on_gpus.h"
#include "findings/packaging.h"
#include "findings/pinned.h"
#include "findings/size_limits.h"
#include "findings/trials.h"
#include "findings/variant.h"

namespace gpuship::findings {
namespace {

void append(std::vector<Finding>& findings, std::vector<Finding> more) {
  std::ranges::move(more, std::back_inserter(findings));
}

// Libraries that the input only uses are not its builder's to answer for.
std::vector<const compat::Intent*> own_libraries(const compat::Input& input) {
  std::vector<const compat::Intent*> own;
  for (const compat::Library& library : input.libraries()) {
    if (!input.is_outside(library)) own.push_back(&input.intent_of(library));
  }
  return own;
}

std::vector<Finding> describe_absent_code(const compat::Input& input,
                                          const std::vector<Device>& gpus,
                                          const catalog::Catalog& catalog) {
  const Inventory& inventory = input.inventory();
  std::vector<Finding> findings;
  for (const compat::Library& library : input.libraries()) {
    if (library.host_picked.empty()) continue;
    findings.push_back(
        make_finding(FindingCode::not_judged, library.path,
                     fmt::format("Host code picks among {} outside the usual sections, for {}.",
                                 counted(library.host_picked.size(), "module"),
                                 in_words(target_names(library.host_picked), 12)),
                     {}, catalog));
  }
  for (const Package* package : input.cpu_builds()) {
    Finding finding = make_finding(FindingCode::no_gpu_code, package->files.front(),
                                   "It is a build for the CPU.", {}, catalog);
    finding.place = package->title();
    finding.users_see = "no GPU is found, and work runs on the CPU";
    finding.fix =
        fmt::format("Install a build of {} for the GPU, if it is meant to use one.", package->name);
    findings.push_back(input.rests_on_cpu_build() ? finding : as_warning(finding));
  }
  if (input.rests_on_cpu_build() || input.compiles_at_run_time() || !input.bound_library().empty())
    return findings;
  if (input.vendors().empty() && input.is_whole()) {
    Devices all;
    for (const Device& gpu : gpus) all.push_back(&gpu);
    findings.push_back(
        make_finding(FindingCode::no_gpu_code, inventory.artifact,
                     inventory.binaries.empty()
                         ? "No GPU code was found."
                         : "A GPU compiler built part of this, but no module holds a kernel.",
                     all, catalog));
    if (std::ranges::any_of(inventory.packages, &Package::installed) ||
        !inventory.other_packages.empty())
      findings.back().fix = "Install a build for the GPU of the package that is meant to use one.";
  } else if (!input.libraries().empty() && own_libraries(input).empty()) {
    findings.push_back(
        as_warning(make_finding(FindingCode::no_gpu_code, inventory.artifact,
                                "Only the libraries that it uses have GPU code.", {}, catalog)));
  }
  return findings;
}

std::vector<Finding> describe_own_code(const compat::Input& input, const std::vector<Device>& gpus,
                                       const Options& options, const policy::Acceptor& acceptor,
                                       const catalog::Catalog& catalog) {
  const std::vector<const compat::Intent*> own = own_libraries(input);
  std::vector<Finding> findings;
  for (const compat::Intent* intent : own) {
    const compat::Library& library = intent->library();
    if (options.kernels) {
      append(findings, check_kernels(library, gpus, acceptor, catalog));
    } else if (library.vendor_file == nullptr && input.alternative_of(library).set.empty()) {
      append(findings, check_fallbacks(library, gpus, acceptor, catalog));
    }
  }
  // In a survey no GPU can fail.
  if (options.settings.gpus.empty()) {
    for (Finding& finding : findings) finding.severity = Severity::note;
  }
  if (const auto& list = options.settings.expect)
    append(findings, check_claims(input.inventory().artifact, own, *list, acceptor, catalog));
  return findings;
}

}  // namespace

Report check(const Inventory& inventory, const Options& options, const catalog::Catalog& catalog,
             const policy::Policy& policy, const loader::Closure& closure, ThreadPool* pool) {
  const policy::Settings& settings = options.settings;
  const compat::Input input(inventory, closure, catalog,
                            !policy.path.empty() || settings.expect || options.for_policy_entries,
                            pool);
  Report report{compat::summarise(input)};
  report.survey = settings.gpus.empty();
  report.not_checked = closure.unresolved;
  report.followed_dependencies = closure.followed;
  report.lacks_symbols = !inventory.loadables.empty() && !closure.loading.modelled;
  for (const auto& [path, file] : input.load_problems().files()) {
    const compat::LoadProblem& gravest = *file.problems.front();
    report.unloadable.push_back(
        {std::string(path), name_of(gravest.effect), gravest.file(), gravest.cause});
  }
  report.platform = options.platform;
  report.drivers = options.drivers;

  const std::vector<Device> gpus =
      report.survey ? compat::generations_of(input.vendors(), catalog) : settings.gpus;
  const policy::Acceptor acceptor(policy, options.platform);
  std::vector<Trial> trials = run_trials(input, gpus, options, acceptor, catalog);
  report.held_to_something = !report.survey || settings.expect || settings.max_size ||
                             settings.max_installed_size ||
                             std::ranges::any_of(trials, &Trial::on_stated_software);

  // Findings about modules were held against the policy as they were made. These are about files.
  const auto add_for_files = [&](const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) append(report.findings, acceptor.split(finding, gpus));
  };
  add_for_files(describe_remarks(inventory, catalog));
  add_for_files(describe_loading(input, trials, report.survey, catalog));
  append(report.findings, report.survey ? describe_survey(input, trials, gpus, acceptor, catalog)
                                        : describe_trials(input, trials, gpus, acceptor,
                                                          options.for_policy_entries, catalog));
  add_for_files(describe_absent_code(input, gpus, catalog));
  append(report.findings, describe_own_code(input, gpus, options, acceptor, catalog));
  add_for_files(find_bundled_drivers(inventory, catalog));
  add_for_files(find_false_tags(input, catalog));
  add_for_files(check_variants(inventory, catalog));
  add_for_files(find_emptied_packages(inventory, catalog));
  add_for_files(check_size_limits(inventory, settings, catalog));
  if (!report.survey) {
    add_for_files(describe_compilers(trials, catalog));
    add_for_files(doubt_pinned_dependencies(input, gpus, catalog));
  }
  for (Finding& finding : report.findings) {
    if (finding.package.empty()) finding.package = name_of(input.owner_of(finding.path));
  }
  report.accepted = policy::settle(report.findings, policy, settings.jit);
  for (Trial& trial : trials) report.results.push_back(std::move(trial.evaluation.result));
  return report;
}

}  // namespace gpuship::findings
