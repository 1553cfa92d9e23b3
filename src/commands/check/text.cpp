#include "commands/check/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/nested_path.h"
#include "base/text.h"
#include "output/check_report.h"
#include "output/findings_text.h"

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
using FileVerdicts = std::map<std::string_view, std::map<const compat::Result*, Verdict>>;

FileVerdicts verdicts_by_file(const Report& report) {
  FileVerdicts verdicts;
  for (const compat::Result& result : report.results) {
    for (const compat::FileResult& file : result.files)
      verdicts[file.path].emplace(&result, file.judgement.verdict);
  }
  return verdicts;
}

std::vector<std::string> shortfalls_of(const FileVerdicts::mapped_type& of_file,
                                       const Report& report) {
  std::vector<std::string> verdicts;
  for (const Verdict verdict : {Verdict::none, Verdict::partial, Verdict::jit, Verdict::unknown}) {
    std::vector<std::string> gpus;
    for (const auto& [result, own] : of_file) {
      if (own == verdict) gpus.push_back(result->gpu.name);
    }
    if (gpus.empty()) continue;
    const bool everywhere = gpus.size() == report.results.size() && gpus.size() > 1;
    verdicts.push_back(
        fmt::format("{} on {}", name_of(verdict), everywhere ? "all" : join(gpus, ", ")));
  }
  return verdicts;
}

// Only files that are not native everywhere, each with the GPUs on which it is not.
void write_files(const Report& report, const Answer& answer, Page& page) {
  if (report.files.size() < 2) return;
  std::vector<std::pair<std::string_view, std::string>> lines;
  FileVerdicts by_file = verdicts_by_file(report);
  for (const compat::FileSummary& file : report.files) {
    const std::vector<std::string> verdicts = shortfalls_of(by_file[file.path], report);
    // A file that only host code picks from has a note of its own.
    if ((verdicts.empty() || file.modules == 0) && !answer.all) continue;
    lines.emplace_back(file.is_outside() && !answer.all
                           ? base_name(file.path)
                           : NestedPath(file.path).inside(report.artifact),
                       verdicts.empty() ? "native on all" : join(verdicts, "; "));
  }
  if (lines.empty()) return;
  page.blank_line();
  const std::size_t shown = answer.all ? lines.size() : std::min(lines.size(), kMostFiles);
  for (std::size_t index = 0; index < shown; ++index) {
    page.paragraph({fmt::format("{}  ", lines[index].first), Style::cyan}, lines[index].second, 4);
  }
  if (shown < lines.size()) {
    page.line(
        fmt::format("... and {}; --all shows them", counted(lines.size() - shown, "more file")));
  }
}

}  // namespace

void write_text(const Answer& answer, Page& page) {
  for (const Report& report : answer.reports) {
    write_heading(report, page);
    if (!report.results.empty()) {
      const Table table = verdict_table(report);
      page.blank_line();
      page.table(table.columns, table.rows);
    }
    if (!report.survey || answer.all) write_files(report, answer, page);
    write_findings(
        report.findings, report.accepted,
        {answer.all, report.artifact, report.files.size() == 1 ? report.files[0].path : ""}, page);
    if (!report.not_checked.empty()) {
      page.blank_line();
      page.paragraph({}, not_checked_line(report, answer.all), 2);
    }
    page.blank_line();
  }
  page.paragraph({}, closing_line(answer.reports, answer.policy), 2);
}

}  // namespace gpuship::check
