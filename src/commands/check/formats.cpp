#include "commands/check/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "output/annotations.h"
#include "output/check_report.h"
#include "output/html.h"
#include "output/markdown.h"
#include "output/package_table.h"
#include "output/sarif.h"

namespace gpuship::check {
namespace {

std::string json(const Answer& answer) {
  return check_json(answer.reports, answer.policy);
}

std::string markdown(const Answer& answer) {
  const auto paragraph = [](const std::string& text) {
    return text.empty() ? text : markdown_text(text) + "\n\n";
  };
  std::string text;
  for (const findings::Report& report : answer.reports) {
    text += "### gpuship check: " + paragraph(title_of(report)) + paragraph(facts_of(report)) +
            markdown_table(gpu_table(report)) + markdown_table(package_table(report, answer.all)) +
            findings_markdown(report.findings, report.accepted, {answer.all, report.artifact}) +
            paragraph(not_checked_line(report, answer.all));
  }
  return text + markdown_text(closing_line(answer.reports, answer.policy)) + "\n";
}

std::string github(const Answer& answer) {
  return annotations(all_findings(answer.reports));
}

std::string as_sarif(const Answer& answer) {
  return sarif(all_findings(answer.reports), answer.catalog);
}

std::string files_html(const findings::Report& report) {
  return table_html(gpu_table(report), "gpus") + matrix_html(report) +
         findings_html(report.findings, report.artifact) +
         findings_html(report.accepted, report.artifact);
}

std::string environment_html(const findings::Report& report) {
  std::vector<Finding> alarms;
  std::vector<Finding> notes = report.accepted;
  for (const Finding& finding : report.findings)
    (finding.severity == Severity::note ? notes : alarms).push_back(finding);
  return package_matrix_html(report) +
         html_element("p",
                      "A package in grey does not lower the verdict of the whole, which follows.") +
         table_html(gpu_table(report), "gpus") + findings_html(alarms, report.artifact) +
         folded_html(fmt::format("Notes and accepted findings: {}", notes.size()),
                     findings_html(notes, report.artifact)) +
         folded_html(fmt::format("Files: {}", report.files.size()), matrix_html(report));
}

std::string html(const Answer& answer) {
  const sizes::Report sizes = sizes::attribute(answer.inventories);
  std::string body = html_element("h1", "gpuship check") +
                     html_element("p", closing_line(answer.reports, answer.policy));
  for (const findings::Report& report : answer.reports) {
    body += html_element("h2", title_of(report)) + html_element("p", facts_of(report)) +
            (report.environment ? environment_html(report) : files_html(report)) +
            html_element("p", not_checked_line(report, answer.all));
  }
  const bool environment = std::ranges::any_of(answer.reports, &findings::Report::environment);
  return html_page("gpuship check: " + sizes.tree.name, body + std::string(kExplorer), sizes, {},
                   environment ? Detail::largest : Detail::all);
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{
      write_text,
      {{kJson, json}, {kMarkdown, markdown}, {kGithub, github}, {kSarif, as_sarif}, {kHtml, html}}};
  return table;
}

}  // namespace gpuship::check
