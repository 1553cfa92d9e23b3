#include "commands/doctor/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/outside_text.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/text.h"
#include "findings/reasons.h"
#include "output/check_report.h"
#include "output/findings_text.h"
#include "output/json.h"
#include "output/markdown.h"
#include "output/package_table.h"

namespace gpuship::doctor {
namespace {

using compat::Verdict;

constexpr std::size_t kErrorsOnScreen = 4;
constexpr std::size_t kWarningsOnScreen = 3;

bool has_errors(const findings::Report& report) {
  return std::ranges::count(report.findings, Severity::error, &Finding::severity) > 0;
}

std::vector<Cell> headlines(const Answer& answer) {
  const findings::Report& report = answer.report;
  const std::string& name = answer.environment.name;
  if (report.survey) {
    return {has_errors(report) ? Cell{name + ": will not load", Style::red}
                               : Cell{name + ": loads, and no GPU was judged", Style::yellow}};
  }
  constexpr std::array kOutcomes = {"will run", "will run, after a slow first start",
                                    "will run only in part", "will not run", "may or may not run"};
  using compat::Reason;
  const std::array<compat::Cause, 5> of_the_whole = {
      Reason::driver_hidden, Reason::framework_for_cpu, Reason::image_refuses_driver,
      Reason::only_nvidia_code, Reason::only_amd_code};
  std::vector<Cell> lines;
  for (const compat::Result& result : report.results) {
    const Verdict verdict = result.judgement.verdict;
    std::string software = result.driver ? ", driver " + result.driver->text() : "";
    if (result.gpu.rocm) software = ", ROCm " + result.gpu.rocm->text();
    std::string outcome = kOutcomes.at(static_cast<std::size_t>(verdict));
    if (verdict <= Verdict::jit && software.empty() && result.judgement.minimum) {
      outcome += fmt::format(" from {}{}", result.judgement.minimum->driver ? "driver " : "",
                             findings::software_text(result.judgement.minimum));
    }
    if (verdict <= Verdict::jit && has_errors(report)) outcome += ", but is not sound";
    // No row of the table would say so.
    if (std::ranges::count(of_the_whole, result.judgement.cause) > 0)
      outcome += ", since " + findings::describe(result.judgement.cause);
    lines.push_back({fmt::format("{} on {} ({}){}: {}", name, gpu_label(result.gpu),
                                 result.gpu.architecture(), software, outcome),
                     verdict_cell(verdict).style});
  }
  return lines;
}

// Without a GPU only the loader has a say.
Table packages_of(const Answer& answer) {
  if (!answer.report.survey) return package_table(answer.report, answer.all);
  Table table{{{"PACKAGE"}, {"RUNS"}, {"BECAUSE"}}};
  if (answer.report.results.empty()) return table;
  for (const compat::PackageResult& package : answer.report.results.back().packages) {
    if (!std::holds_alternative<compat::LoadFailure>(package.judgement.cause)) continue;
    table.rows.push_back({{package.name + " " + package.version},
                          verdict_cell(package.judgement.verdict),
                          {findings::reason_of(package.judgement)}});
  }
  return table;
}

// An error about requirements repeats the cause that another has named.
bool repeats_a_cause(const Finding& finding) {
  return finding.code == FindingCode::version_conflict && finding.severity == Severity::error &&
         finding.remedies.empty();
}

void write_alarms(const Answer& answer, Page& page) {
  const findings::Report& report = answer.report;
  const FindingsView view{answer.all, report.artifact, "", true};
  if (answer.all) {
    write_findings(report.findings, {}, view, page);
    return;
  }
  const bool is_broken = has_errors(report);
  std::vector<Finding> shown;
  for (const Finding& finding : report.findings) {
    const bool wanted = is_broken ? finding.severity == Severity::error && !repeats_a_cause(finding)
                                  : finding.severity == Severity::warning;
    if (wanted && shown.size() < (is_broken ? kErrorsOnScreen : kWarningsOnScreen))
      shown.push_back(finding);
  }
  write_findings(shown, {}, view, page);
  const auto alarms = static_cast<std::size_t>(std::ranges::count_if(
      report.findings, [](const Finding& finding) { return finding.severity != Severity::note; }));
  page.blank_line();
  page.paragraph({},
                 fmt::format("{}{}. Nothing was run or changed.", tally(report.findings, 0, ""),
                             alarms > shown.size() ? "; --all shows each" : ""),
                 2);
}

void write_text(const Answer& answer, Page& page) {
  for (const Cell& line : headlines(answer)) page.line(line.text, line.style);
  if (!answer.why_no_gpu.empty()) page.paragraph({"  "}, answer.why_no_gpu, 2);
  if (const Table table = packages_of(answer); !table.rows.empty()) {
    page.blank_line();
    page.table(table.columns, table.rows);
  }
  write_alarms(answer, page);
  const auto& [commands, cautions] = answer.prescription;
  if (!commands.empty() || !cautions.empty()) page.blank_line();
  for (const std::string& caution : cautions) page.paragraph({}, caution, 2);
  if (!commands.empty()) page.line("To fix it, type this, and then ask again:", Style::bold);
  for (const std::string& command : commands) page.line("  " + command);
}

std::string_view name_of(Environment::Kind kind) {
  constexpr std::array kNames = {"venv", "conda", "system", "other"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string json(const Answer& answer) {
  Json gpus = Json::array();
  std::optional<DriverVersion> driver;
  for (const compat::Result& result : answer.report.results) {
    if (answer.report.survey) break;
    if (std::ranges::count(gpus, Json(result.gpu.name)) == 0) gpus.push_back(result.gpu.name);
    if (!driver) driver = result.driver;
  }
  Json members = check_members({answer.report}, "");
  if (answer.report.survey) members["results"] = Json::array();
  members["machine"] = {{"environment", answer.environment.name},
                        {"kind", name_of(answer.environment.kind)},
                        {"python", filled_or_null(answer.environment.python)},
                        {"cpu", own_cpu()},
                        {"gpus", gpus},
                        {"driver", text_or_null(driver)},
                        {"library_path", answer.system.library_path}};
  members["commands"] = answer.prescription.commands;
  members["cautions"] = answer.prescription.cautions;
  return document(members);
}

// A home folder has its user's name.
std::string without_home(std::string text) {
  const std::string home = normal_path(home_folder().value_or("/"));
  for (const std::string& folder :
       {home, real_path(home), native_path(home), native_path(real_path(home))}) {
    if (folder.size() < 2) continue;
    for (std::size_t at = text.find(folder); at != std::string::npos;
         at = text.find(folder, at + 1)) {
      const std::size_t end = at + folder.size();
      if (end == text.size() || !is_alphanumeric(text[end])) text.replace(at, folder.size(), "~");
    }
  }
  return text;
}

std::string markdown(const Answer& answer) {
  const auto paragraph = [](const std::string& text) {
    return markdown_text(without_home(text)) + "\n\n";
  };
  std::string text = "### gpuship doctor\n\n";
  for (const Cell& line : headlines(answer)) text += paragraph(line.text);
  if (!answer.why_no_gpu.empty()) text += paragraph(answer.why_no_gpu);
  const std::string library_path = join(answer.system.library_path, kOnWindows ? ";" : ":");
  text += paragraph(fmt::format("{} environment on {}. {} is {}.", name_of(answer.environment.kind),
                                own_cpu(), kLibraryPathVariable,
                                library_path.empty() ? "not set" : library_path));
  Table table = packages_of(answer);
  for (Cells& row : table.rows) {
    for (Cell& cell : row) cell.text = without_home(cell.text);
  }
  std::vector<Finding> findings = answer.report.findings;
  std::erase_if(findings, [&](const Finding& each) {
    return each.severity == Severity::note && !answer.all;
  });
  for (Finding& finding : findings) {
    for (std::string* part : {&finding.path, &finding.message, &finding.users_see, &finding.fix})
      *part = without_home(*part);
    std::ranges::transform(finding.paths, finding.paths.begin(), without_home);
  }
  text += markdown_table(table) +
          findings_markdown(findings, {}, {answer.all, without_home(answer.report.artifact)});
  for (const std::string& caution : answer.prescription.cautions) text += paragraph(caution);
  // No line of an indented block can end it, as one with backticks would a fence.
  if (!answer.prescription.commands.empty()) text += "To fix it:\n\n";
  for (const std::string& command : answer.prescription.commands)
    text += "    " + as_shown(without_home(command)) + "\n";
  return text;
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{write_text, {{kJson, json}, {kMarkdown, markdown}}};
  return table;
}

}  // namespace gpuship::doctor
