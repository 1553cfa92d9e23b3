#include "commands/check/report.h"

#include "output/annotations.h"
#include "output/check_report.h"
#include "output/html.h"
#include "output/markdown.h"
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
            markdown_table(verdict_table(report)) +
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

std::string html(const Answer& answer) {
  const sizes::Report sizes = sizes::attribute(answer.inventories);
  std::string body = html_element("h1", "gpuship check") +
                     html_element("p", closing_line(answer.reports, answer.policy));
  for (const findings::Report& report : answer.reports) {
    body += html_element("h2", title_of(report)) + html_element("p", facts_of(report)) +
            table_html(verdict_table(report)) + matrix_html(report) +
            findings_html(report.findings, report.artifact) +
            findings_html(report.accepted, report.artifact) +
            html_element("p", not_checked_line(report, answer.all));
  }
  return html_page("gpuship check: " + sizes.tree.name, body + std::string(kExplorer), sizes);
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{
      write_text,
      {{kJson, json}, {kMarkdown, markdown}, {kGithub, github}, {kSarif, as_sarif}, {kHtml, html}}};
  return table;
}

}  // namespace gpuship::check
