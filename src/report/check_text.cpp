#include "report/check_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "report/check_parts.h"
#include "report/findings_text.h"

namespace gpuship::report {
namespace {

using check::ArtifactReport;
using check::Verdict;

constexpr std::size_t kMostFiles = 12;

void write_heading(const ArtifactReport& report, Page& page) {
  page.line(title_of(report), Ink::bold);
  if (const std::string facts = facts_of(report); !facts.empty()) page.paragraph({"  "}, facts, 4);
  if (report.files.size() == 1 && !report.files.front().targets.empty())
    page.paragraph({"  built for "}, join(report.files.front().targets, " "), 12);
}

// By path, then by GPU in the report's order.
using FileVerdicts = std::map<std::string_view, std::map<const check::Result*, Verdict>>;

FileVerdicts verdicts_by_file(const ArtifactReport& report) {
  FileVerdicts verdicts;
  for (const check::Result& result : report.results) {
    for (const check::FileResult& file : result.files)
      verdicts[file.path].emplace(&result, file.judgement.verdict);
  }
  return verdicts;
}

std::vector<std::string> shortfalls_of(const FileVerdicts::mapped_type& of_file,
                                       const ArtifactReport& report) {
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
void write_files(const ArtifactReport& report, const CheckView& view, Page& page) {
  if (report.files.size() < 2) return;
  std::vector<std::pair<std::string_view, std::string>> lines;
  FileVerdicts by_file = verdicts_by_file(report);
  for (const check::FileSummary& file : report.files) {
    const std::vector<std::string> verdicts = shortfalls_of(by_file[file.path], report);
    // A file that only host code picks from has a note of its own.
    if ((verdicts.empty() || file.modules == 0) && !view.all) continue;
    lines.emplace_back(
        file.is_outside() && !view.all ? base_name(file.path) : inside(report.artifact, file.path),
        verdicts.empty() ? "native on all" : join(verdicts, "; "));
  }
  if (lines.empty()) return;
  page.blank_line();
  const std::size_t shown = view.all ? lines.size() : std::min(lines.size(), kMostFiles);
  for (std::size_t index = 0; index < shown; ++index) {
    page.paragraph({fmt::format("{}  ", lines[index].first), Ink::cyan}, lines[index].second, 4);
  }
  if (shown < lines.size()) {
    page.line(
        fmt::format("... and {}; --all shows them", counted(lines.size() - shown, "more file")));
  }
}

}  // namespace

void write_check_text(const std::vector<ArtifactReport>& reports, const CheckView& view,
                      Page& page) {
  for (const ArtifactReport& report : reports) {
    write_heading(report, page);
    if (!report.results.empty()) {
      const Table table = verdict_table(report);
      page.blank_line();
      page.table(table.columns, table.rows);
    }
    if (!report.survey || view.all) write_files(report, view, page);
    write_findings(
        report.findings, report.accepted,
        {view.all, report.artifact, report.files.size() == 1 ? report.files[0].path : ""}, page);
    if (!report.not_checked.empty()) {
      page.blank_line();
      page.paragraph({}, not_checked_line(report, view.all), 2);
    }
    page.blank_line();
  }
  page.paragraph({}, closing_line(reports, view.policy), 2);
}

}  // namespace gpuship::report
