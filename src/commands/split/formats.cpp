#include <fmt/format.h>

#include <algorithm>

#include "base/nested_path.h"
#include "base/text.h"
#include "commands/split/split.h"
#include "findings/reasons.h"
#include "output/check_report.h"
#include "output/findings_text.h"

namespace gpuship::splitting {
namespace {

std::string advice_for(const Report& report) {
  const Part& part = report.parts.front();
  if (report.mark == Mark::variant)
    return "Only an installer that knows PEP 825 takes these, so publish the original beside them.";
  if (report.mark == Mark::name)
    return fmt::format(
        "Users install one by its name, as in `pip install {}`. Each is a project of its own.",
        part.name);
  return fmt::format(
      "Users install one by its version, as in `pip install {}=={}`. PyPI takes no local versions; "
      "`--as name` is for that.",
      part.name, part.version);
}

void write_text(const Report& report, Page& page) {
  page.line(report.input, Style::bold);
  page.line("  " + human_bytes(report.bytes));
  for (const Part& part : report.parts) {
    page.blank_line();
    page.line(part.path, Style::cyan);
    std::vector<std::string> facts = {human_bytes(part.bytes) + (part.replaced && report.written
                                                                     ? ", in place of another file"
                                                                     : "")};
    for (const auto& [name, values] : part.properties)
      facts.push_back(fmt::format("{} :: {} :: {}", name.first, name.second, join(values, ", ")));
    page.paragraph({"  "}, join(facts, "; "), 2);
    std::vector<Cells> rows;
    for (const compat::Result& result : part.results) {
      const std::string driver = findings::software_text(result.judgement.minimum);
      rows.push_back({{gpu_label(result.gpu)},
                      verdict_cell(result.judgement.verdict),
                      {driver.empty() ? "" : "from " + driver}});
    }
    page.table({{}, {}, {}}, rows, 2);
  }
  write_findings(report.findings, {}, {false, report.input}, page);
  page.blank_line();
  page.paragraph({},
                 report.written ? fmt::format("Wrote {}. {}", counted(report.parts.size(), "wheel"),
                                              advice_for(report))
                                : "Nothing was written.",
                 0);
}

std::string json(const Report& report) {
  Json wheels = Json::array();
  for (const Part& part : report.parts) {
    Json properties = Json::array();
    for (const auto& [name, values] : part.properties) {
      for (const std::string& value : values)
        properties.push_back(fmt::format("{} :: {} :: {}", name.first, name.second, value));
    }
    Json gpus = Json::array();
    for (const compat::Result& result : part.results)
      gpus.push_back({{"gpu", result.gpu.name}, {"result", judgement_json(result.judgement)}});
    wheels.push_back({{"path", part.path},
                      {"name", part.name},
                      {"version", part.version},
                      {"label", part.label},
                      {"bytes", part.bytes},
                      {"replaced", part.replaced && report.written},
                      {"properties", properties},
                      {"gpus", gpus}});
  }
  return document({{"input", report.input},
                   {"bytes", report.bytes},
                   {"mark", kMarkNames.at(static_cast<std::size_t>(report.mark))},
                   {"written", report.written},
                   {"wheels", wheels},
                   {"findings", findings_json(report.findings)}});
}

}  // namespace

const Formats<Report>& formats() {
  static const Formats<Report> table{write_text, {{kJson, json}}};
  return table;
}

}  // namespace gpuship::splitting
