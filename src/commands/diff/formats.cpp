#include "commands/diff/report.h"

#include <fmt/format.h>

#include "output/annotations.h"
#include "output/check_report.h"
#include "output/html.h"
#include "output/markdown.h"
#include "output/sarif.h"

namespace gpuship::diff {
namespace {

std::string markdown(const Answer& answer) {
  const Report& report = answer.report;
  return fmt::format(
      "### gpuship diff: {} to {}\n\n{}{}{}{}.\n", markdown_text(report.before),
      markdown_text(report.after), markdown_table(gpu_change_table(report, answer.all)),
      markdown_table(summary_table(report, answer.all)),
      findings_markdown(report.findings, report.accepted, {answer.all, report.after}),
      markdown_text(tally(report.findings, report.accepted.size(), answer.policy)));
}

std::string github(const Answer& answer) {
  return annotations(answer.report.findings);
}

std::string as_sarif(const Answer& answer) {
  return sarif(answer.report.findings, answer.catalog);
}

std::string html(const Answer& answer) {
  const Report& report = answer.report;
  const std::string body =
      html_element("h1", "gpuship diff") +
      html_element("p", report.before + " \u2192 " + report.after) +
      html_element("p", tally(report.findings, report.accepted.size(), answer.policy)) +
      table_html(gpu_change_table(report, answer.all)) +
      table_html(summary_table(report, answer.all)) +
      matrix_html(report.checked_after, &report.checked_before) +
      findings_html(report.findings, report.after) + findings_html(report.accepted, report.after) +
      std::string(kExplorer);
  KernelMarks marks;
  if (const auto& kernels = report.kernels)
    marks = {kernels->added, kernels->removed, kernels->stubbed};
  return html_page("gpuship diff: " + report.after, body, sizes::attribute({&answer.after}), marks);
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{
      write_text,
      {{kJson, json}, {kMarkdown, markdown}, {kGithub, github}, {kSarif, as_sarif}, {kHtml, html}}};
  return table;
}

}  // namespace gpuship::diff
