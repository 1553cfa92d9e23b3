#include "commands/explain/report.h"

#include <fmt/format.h>

#include "output/json.h"

namespace gpuship::explain {
namespace {

void write_codes_text(const catalog::Catalog& catalog, Page& page) {
  std::vector<Cells> rows;
  rows.reserve(catalog.explanations.size());
  for (const catalog::Explanation& row : catalog.explanations) {
    rows.push_back({{row.code, Style::cyan}, {row.severity}, {row.summary}});
  }
  page.table({{"CODE"}, {"SEVERITY"}, {"MEANING"}}, rows);
  page.blank_line();
  page.line("`gpuship explain CODE` says more.");
}

void write_explanation_text(const catalog::Explanation& explanation, Page& page) {
  page.paragraph({fmt::format("{}[{}] ", explanation.severity, explanation.code), Style::bold},
                 explanation.summary, 2);
  page.blank_line();
  page.paragraph({}, explanation.meaning, 0);
  page.blank_line();
  if (!explanation.users_see.empty()) {
    page.paragraph({"users see: ", Style::faint}, explanation.users_see, 2);
  }
  page.paragraph({"fix: ", Style::faint}, explanation.fix, 2);
}

void write_text(const Answer& answer, Page& page) {
  if (answer.code == nullptr) {
    write_codes_text(answer.catalog, page);
  } else {
    write_explanation_text(*answer.code, page);
  }
}

std::string json(const Answer& answer) {
  Json codes = Json::array();
  for (const catalog::Explanation& row : answer.catalog.explanations) {
    if (answer.code != nullptr && answer.code != &row) continue;
    codes.push_back({{"code", row.code},
                     {"severity", row.severity},
                     {"summary", row.summary},
                     {"meaning", row.meaning},
                     {"users_see", filled_or_null(row.users_see)},
                     {"fix", row.fix}});
  }
  return document({{"codes", codes}});
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{write_text, {{kJson, json}}};
  return table;
}

}  // namespace gpuship::explain
