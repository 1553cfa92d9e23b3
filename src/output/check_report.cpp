#include "output/check_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/nested_path.h"
#include "base/text.h"
#include "findings/reasons.h"
#include "model/library_names.h"

namespace gpuship {
namespace {

using compat::Verdict;
using findings::Report;

std::string why_that_driver(const compat::Judgement& judgement) {
  std::string need = findings::need_of(judgement);
  const std::string& package = judgement.minimum_set_by;
  if (package.empty() || !judgement.minimum || judgement.minimum->requirement.need.is_of_gpu())
    return need;
  const bool named_already = !judgement.blamed.empty() && judgement.blamed.front() == package;
  return named_already ? need : fmt::format("{}: {}", package, need);
}

std::string why(const compat::Judgement& judgement) {
  std::vector<std::string> reasons = {findings::reason_of(judgement), why_that_driver(judgement)};
  if (judgement.image_driver)
    reasons.push_back("the image asks for driver " + judgement.image_driver->text());
  std::erase(reasons, "");
  return join(reasons, "; ");
}

std::vector<Finding> gathered(const std::vector<Report>& reports,
                              std::vector<Finding> Report::* list) {
  std::vector<Finding> findings;
  for (const Report& report : reports)
    std::ranges::copy(report.*list, std::back_inserter(findings));
  return findings;
}

}  // namespace

std::string title_of(const Report& report) {
  return report.split ? fmt::format("{} ({})", report.artifact, report.platform) : report.artifact;
}

std::string facts_of(const compat::Verdicts& report) {
  std::set<std::string> hosts;
  std::optional<Version> toolkit;
  std::size_t modules = 0;
  std::vector<std::string_view> paths;
  for (const compat::FileSummary& file : report.files) {
    if (file.is_outside()) continue;
    if (!file.host.empty()) hosts.insert(file.host);
    toolkit = std::max(toolkit, file.toolkit);
    modules += file.modules;
    paths.push_back(file.path);
  }
  std::vector<std::string> facts(hosts.begin(), hosts.end());
  if (toolkit) facts.push_back("CUDA " + toolkit->text());
  if (modules > 0) facts.push_back(counted(modules, "module") + " with kernels");
  if (const std::size_t outside = report.files.size() - paths.size(); outside > 0)
    facts.push_back(fmt::format("judged with {} that it uses", counted(outside, "GPU library")));
  std::string subject;
  const std::size_t packages = report.results.empty() ? 0 : report.results.front().packages.size();
  if (report.environment) {
    return fmt::format("{}, with GPU code in {}: {}", counted(packages, "GPU package"),
                       counted(paths.size(), "file"), join({hosts.begin(), hosts.end()}, ", "));
  }
  if (paths.size() > 1) {
    subject = counted(paths.size(), "file") + " with GPU code: ";
  } else if (paths.size() == 1 && paths.front() != report.artifact) {
    subject = fmt::format("{}: ", NestedPath(paths.front()).inside(report.artifact));
  }
  return facts.empty() ? "" : subject + join(facts, ", ");
}

std::string gpu_label(const Device& gpu) {
  if (gpu.is_product()) return gpu.label;
  return fmt::format("{} {}", gpu.name, gpu.jetson && !gpu.driver ? "Jetson" : gpu.label);
}

Cell verdict_cell(Verdict verdict) {
  Style style = Style::red;
  if (verdict == Verdict::native) style = Style::green;
  if (verdict == Verdict::jit || verdict == Verdict::unknown) style = Style::yellow;
  return {std::string(name_of(verdict)), style};
}

Table verdict_table(const compat::Verdicts& report) {
  Table table{{{"GPU"}, {"ARCH", Align::right}, {"RUNS"}, {"FROM DRIVER"}, {"BECAUSE"}}};
  for (const auto& [gpu, judgement, files, packages, driver] : report.results) {
    std::string installed =
        gpu.driver ? fmt::format(" (driver {} is here)", gpu.driver->text()) : "";
    if (gpu.rocm) installed = fmt::format(" (ROCm {} is here)", gpu.rocm->text());
    table.rows.push_back({{gpu_label(gpu)},
                          {gpu.architecture()},
                          verdict_cell(judgement.verdict),
                          {findings::software_text(judgement.minimum)},
                          {why(judgement) + installed}});
  }
  return table;
}

Table gpu_table(const Report& report) {
  if (report.drivers.size() < 2) return verdict_table(report);
  Table table{{{"GPU"}, {"ARCH", Align::right}}};
  for (const DriverVersion& driver : report.drivers) table.columns.push_back({driver.text()});
  table.columns.insert(table.columns.end(), {{"FROM DRIVER"}, {"BECAUSE"}});
  for (std::size_t next = 0; next < report.results.size();) {
    const Device& gpu = report.results[next].gpu;
    // ROCm has no such drivers, so one result stands for all.
    const bool each = gpu.vendor == Vendor::nvidia;
    Cells row = {{gpu_label(gpu)}, {gpu.architecture()}};
    const compat::Judgement* best = nullptr;
    for (std::size_t column = 0; column < report.drivers.size(); ++column) {
      const compat::Judgement& own = report.results[next + (each ? column : 0)].judgement;
      row.push_back(verdict_cell(own.verdict));
      if (best == nullptr || gravity_of(own.verdict) > gravity_of(best->verdict)) best = &own;
    }
    row.insert(row.end(), {{findings::software_text(best->minimum)}, {why(*best)}});
    table.rows.push_back(std::move(row));
    next += each ? report.drivers.size() : 1;
  }
  return table;
}

std::string machine_name(const compat::Result& result, const Report& report) {
  const bool by_driver = report.drivers.size() > 1 && result.driver;
  return by_driver ? fmt::format("{}/{}", result.gpu.name, result.driver->text()) : result.gpu.name;
}

std::string not_checked_line(const Report& report, bool all) {
  constexpr std::size_t kMostNames = 10;
  std::vector<std::string> names;
  names.reserve(report.not_checked.size());
  for (const loader::Unresolved& library : report.not_checked) {
    // An environment lacks many a library of the system, for corners that have no GPU code.
    if (report.environment && !all && !library.opened) continue;
    if (all || !report.environment || is_gpu_library(library.name)) names.push_back(library.name);
  }
  if (report.environment && report.lacks_symbols)
    return "Not checked, since a saved listing has no symbols: whether its files load.";
  if (names.empty()) return {};
  const std::string words = in_words(names, all ? SIZE_MAX : kMostNames);
  if (report.environment) return fmt::format("Not installed here, and so not checked: {}.", words);
  return fmt::format(
      "Not checked, since {}: {}. {}",
      report.followed_dependencies ? "they were not found" : "they are not in this input", words,
      report.followed_dependencies ? "--prefix says where they are."
                                   : "--deps and --prefix follow them.");
}

std::vector<Finding> all_findings(const std::vector<Report>& reports) {
  return gathered(reports, &Report::findings);
}

std::vector<Finding> all_accepted(const std::vector<Report>& reports) {
  return gathered(reports, &Report::accepted);
}

std::string tally(const std::vector<Finding>& findings, std::size_t accepted,
                  const std::string& policy) {
  const auto count = [&](Severity severity) {
    return counted(std::ranges::count(findings, severity, &Finding::severity), name_of(severity));
  };
  const std::string counts = count(Severity::error) + ", " + count(Severity::warning);
  return policy.empty() ? counts : fmt::format("{}, {} accepted by {}", counts, accepted, policy);
}

std::string closing_line(const std::vector<Report>& reports, const std::string& policy) {
  const std::vector<Finding> findings = all_findings(reports);
  if (std::ranges::all_of(reports, &Report::survey) &&
      std::ranges::count(findings, Severity::error, &Finding::severity) == 0)
    return "No GPU was named, so none can fail. Name yours for causes and fixes: --gpu a100,h100";
  return tally(findings, all_accepted(reports).size(), policy) + ". Static check: nothing was run.";
}

}  // namespace gpuship
