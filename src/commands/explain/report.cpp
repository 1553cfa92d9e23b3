#include "commands/explain/report.h"

#include <fmt/format.h>

#include <algorithm>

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

bool is_meant(const catalog::Explanation& row, const Answer& answer) {
  if (answer.symptom != nullptr) return std::ranges::count(answer.symptom->codes, row.code) > 0;
  return answer.code == nullptr || answer.code == &row;
}

void write_symptom_text(const Answer& answer, Page& page) {
  const catalog::Symptom& symptom = *answer.symptom;
  page.paragraph(
      {symptom.numbers.empty() ? "" : fmt::format("CUDA error {}: ", symptom.numbers.front()),
       Style::bold},
      symptom.name, 2);
  if (!answer.symbol.empty()) page.paragraph({"  the symbol is ", Style::faint}, answer.symbol, 4);
  page.blank_line();
  page.paragraph({}, symptom.meaning, 0);
  page.blank_line();
  page.paragraph({"next: ", Style::faint}, symptom.next, 2);
  page.blank_line();
  std::vector<Cells> rows;
  for (const catalog::Explanation& row : answer.catalog.explanations) {
    if (is_meant(row, answer)) rows.push_back({{row.code, Style::cyan}, {row.summary}});
  }
  page.table({{"REPORTED AS"}, {"MEANING"}}, rows);
}

void write_text(const Answer& answer, Page& page) {
  if (answer.symptom != nullptr) {
    write_symptom_text(answer, page);
  } else if (answer.code == nullptr) {
    write_codes_text(answer.catalog, page);
  } else {
    write_explanation_text(*answer.code, page);
  }
}

std::string json(const Answer& answer) {
  Json codes = Json::array();
  for (const catalog::Explanation& row : answer.catalog.explanations) {
    if (!is_meant(row, answer)) continue;
    codes.push_back({{"code", row.code},
                     {"severity", row.severity},
                     {"summary", row.summary},
                     {"meaning", row.meaning},
                     {"users_see", filled_or_null(row.users_see)},
                     {"fix", row.fix}});
  }
  Json members = {{"codes", codes}};
  if (const catalog::Symptom* symptom = answer.symptom) {
    members["symptom"] = {{"message", symptom->name},
                          {"meaning", symptom->meaning},
                          {"next", symptom->next},
                          {"symbol", filled_or_null(answer.symbol)}};
  }
  return document(members);
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{write_text, {{kJson, json}}};
  return table;
}

}  // namespace gpuship::explain
