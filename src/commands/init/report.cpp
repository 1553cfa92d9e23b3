#include "commands/init/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "output/check_report.h"

namespace gpuship::init {
namespace {

void write_text(const Answer& answer, Page& page) {
  const auto& [reports, path] = answer;
  const std::vector<Finding> findings = all_findings(reports);
  for (const findings::Report& report : reports) {
    std::vector<std::string> gpus;
    gpus.reserve(report.results.size());
    for (const compat::Result& result : report.results) gpus.push_back(result.gpu.name);
    page.paragraph({title_of(report) + ": "}, join(gpus, ", "), 2);
  }
  page.paragraph({},
                 fmt::format("Wrote {}. Today's check gives {}.", path,
                             tally(findings, all_accepted(reports).size(), "that file")),
                 0);
  if (std::ranges::count(findings, Severity::error, &Finding::severity) > 0)
    page.line("`gpuship check INPUT` shows the errors, and `--accept REASON` accepts them.");
}

std::string json(const Answer& answer) {
  return check_json(answer.reports, answer.path);
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{write_text, {{kJson, json}}};
  return table;
}

}  // namespace gpuship::init
