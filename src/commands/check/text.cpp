#include "commands/check/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/nested_path.h"
#include "base/text.h"
#include "findings/reasons.h"
#include "output/check_report.h"
#include "output/findings_text.h"
#include "output/package_table.h"

namespace gpuship::check {
namespace {

using compat::Verdict;
using findings::Report;

constexpr std::size_t kMostFiles = 12;

void write_heading(const Report& report, Page& page) {
  page.line(title_of(report), Style::bold);
  if (const std::string facts = facts_of(report); !facts.empty()) page.paragraph({"  "}, facts, 4);
  if (report.files.size() == 1 && !report.files.front().targets.empty())
    page.paragraph({"  built for "}, join(report.files.front().targets, " "), 12);
}

// By path, then by GPU in the report's order.
using OfFile = std::map<const compat::Result*, const compat::FileResult*>;

std::map<std::string_view, OfFile> results_by_file(const Report& report) {
  std::map<std::string_view, OfFile> results;
  for (const compat::Result& result : report.results) {
    for (const compat::FileResult& file : result.files) results[file.path].emplace(&result, &file);
  }
  return results;
}

std::vector<std::string> shortfalls_of(const OfFile& of_file, const Report& report, bool all) {
  std::vector<std::string> verdicts;
  for (const Verdict verdict : {Verdict::none, Verdict::partial, Verdict::jit, Verdict::unknown}) {
    std::vector<std::string> gpus;
    for (const auto& [result, own] : of_file) {
      if (own->judgement.verdict == verdict && (all || !own->passed_over))
        gpus.push_back(machine_name(*result, report));
    }
    if (gpus.empty()) continue;
    const bool everywhere = gpus.size() == report.results.size() && gpus.size() > 1;
    verdicts.push_back(
        fmt::format("{} on {}", name_of(verdict), everywhere ? "all" : join(gpus, ", ")));
  }
  return verdicts;
}

void write_roles(const OfFile& of_file, const Report& report, Page& page) {
  std::vector<std::string> roles;
  std::vector<std::string> judged_on;
  for (const auto& [result, own] : of_file) {
    add_once(roles, fmt::format("{}: {}", name_of(own->standing.role),
                                findings::describe(own->standing.evidence)));
    if (own->standing.evidence.kind == compat::RoleEvidence::Kind::siblings && !own->passed_over)
      judged_on.push_back(machine_name(*result, report));
  }
  if (!judged_on.empty())
    roles.back() += ", and the one that is judged on " + join(judged_on, ", ");
  for (const std::string& role : roles) page.paragraph({"    "}, role, 6);
}

// Only files that are not native everywhere, each with the GPUs on which it is not.
void write_files(const Report& report, const Answer& answer, Page& page) {
  if (report.files.size() < 2) return;
  std::map<std::string_view, OfFile> by_file = results_by_file(report);
  std::size_t count = 0;
  for (const compat::FileSummary& file : report.files) {
    const std::vector<std::string> verdicts = shortfalls_of(by_file[file.path], report, answer.all);
    // A file that only host code picks from has a note of its own.
    if (!answer.all && (verdicts.empty() || file.modules == 0)) continue;
    if (count++ == 0) page.blank_line();
    if (!answer.all && count > kMostFiles) continue;
    const std::string_view name = file.is_outside() && !answer.all
                                      ? base_name(file.path)
                                      : NestedPath(file.path).inside(report.artifact);
    page.paragraph({fmt::format("{}  ", name), Style::cyan},
                   verdicts.empty() ? "native on all" : join(verdicts, "; "), 4);
    if (answer.all) write_roles(by_file[file.path], report, page);
  }
  if (!answer.all && count > kMostFiles)
    page.line(
        fmt::format("... and {}; --all shows them", counted(count - kMostFiles, "more file")));
}

}  // namespace

void write_text(const Answer& answer, Page& page) {
  for (const Report& report : answer.reports) {
    write_heading(report, page);
    const Table packages = package_table(report, answer.all);
    for (const Table& table : {gpu_table(report), packages}) {
      if (table.rows.empty()) continue;
      page.blank_line();
      page.table(table.columns, table.rows);
    }
    if ((!report.survey && packages.rows.empty()) || answer.all) write_files(report, answer, page);
    write_findings(report.findings, report.accepted,
                   {answer.all, report.artifact,
                    report.files.size() == 1 ? report.files[0].path : "", report.environment},
                   page);
    if (const std::string line = not_checked_line(report, answer.all); !line.empty()) {
      page.blank_line();
      page.paragraph({}, line, 2);
    }
    page.blank_line();
  }
  page.paragraph({}, closing_line(answer.reports, answer.policy), 2);
}

}  // namespace gpuship::check
