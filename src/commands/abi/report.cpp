#include "commands/abi/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "output/findings_text.h"
#include "output/json.h"

namespace gpuship::abi {
namespace {

Cell state_cell(State state) {
  const std::array<Cell, 4> cells = {{{"unverified", Style::yellow},
                                      {"doubtful", Style::yellow},
                                      {"confirmed", Style::green},
                                      {"drift", Style::red}}};
  return cells.at(static_cast<std::size_t>(state));
}

Cell verdict_cell(const Result& result) {
  if (result.count(State::drift) > 0) return state_cell(State::drift);
  if (!result.has_evidence()) return state_cell(State::unverified);
  if (result.count(State::confirmed) < result.values.size()) return {"partial", Style::yellow};
  return state_cell(State::confirmed);
}

std::string method_name(Method method) {
  constexpr std::array kNames = {"", "dwarf", "probe", "assert"};
  return kNames.at(static_cast<std::size_t>(method));
}

Cells summary_row(const Result& result) {
  std::vector<std::string> methods;
  for (const Clue& clue : result.values) {
    if (clue.method != Method::none) add_once(methods, method_name(clue.method));
  }
  return {{result.type->name()},
          verdict_cell(result),
          {fmt::format("{} of {}", result.count(State::confirmed), result.values.size())},
          {methods.empty() ? "nothing" : join(methods, ", ")}};
}

void write_values(const Result& result, Page& page) {
  std::vector<Cells> rows;
  rows.reserve(result.values.size());
  for (const Clue& clue : result.values) {
    rows.push_back({{clue.enumerator->name},
                    {std::to_string(clue.enumerator->value)},
                    state_cell(clue.state),
                    {clue.evidence.empty() ? method_name(clue.method) : clue.evidence}});
  }
  page.blank_line();
  page.line(result.type->name(), Style::bold);
  page.table({{""}, {"", Align::right}, {""}, {""}}, rows, 2);
}

Json result_json(const Result& result) {
  Json values = Json::array();
  for (const Clue& clue : result.values) {
    values.push_back({{"name", clue.enumerator->name},
                      {"value", clue.enumerator->value},
                      {"verdict", state_cell(clue.state).text},
                      {"by", filled_or_null(method_name(clue.method))},
                      {"library_name", filled_or_null(replace_all(clue.library_name, "\"", ""))},
                      {"library_value", number_or_null(clue.library_value)},
                      {"evidence", filled_or_null(clue.evidence)},
                      {"path", filled_or_null(clue.path)}});
  }
  Json extras = Json::array();
  for (const Extra& extra : result.extras)
    extras.push_back({{"value", extra.value}, {"name", filled_or_null(extra.name)}});
  return {{"name", result.type->name()},
          {"verdict", verdict_cell(result).text},
          {"enumerators", values},
          {"library_only", extras}};
}

void write_text(const View& view, Page& page) {
  const bool all = view.all;
  constexpr std::size_t kMostRows = 12;
  constexpr std::size_t kMostInputs = 3;
  page.line(fmt::format("{} against {}", in_words(view.headers, kMostInputs),
                        in_words(view.libraries, kMostInputs)),
            Style::bold);
  std::vector<const Result*> shown;
  for (const Result& result : view.report.results) {
    if (all || result.is_of_note() || view.report.results.size() == 1) shown.push_back(&result);
  }
  const std::size_t unknown = view.report.results.size() - shown.size();
  std::ranges::stable_sort(shown, {}, [](const Result* result) {
    return std::pair(result->count(State::drift) == 0,
                     result->count(State::confirmed) == result->values.size());
  });
  std::vector<Cells> rows;
  for (const Result* result : shown) {
    if (all || rows.size() < kMostRows) rows.push_back(summary_row(*result));
  }
  page.blank_line();
  if (!rows.empty()) page.table({{"ENUM"}, {"VERDICT"}, {"CONFIRMED", Align::right}, {"BY"}}, rows);
  if (rows.size() < shown.size())
    page.line(fmt::format("and {} more; --all shows them", shown.size() - rows.size()),
              Style::faint);
  if (unknown > 0) {
    page.line(fmt::format("{} of the header {} unverified; --all shows {}",
                          counted(unknown, rows.empty() ? "enum" : "other enum"),
                          unknown == 1 ? "is" : "are", unknown == 1 ? "it" : "them"));
  }
  write_findings(view.findings, {}, {all, view.libraries.size() == 1 ? view.libraries[0] : ""},
                 page);
  for (const Result* result : shown) {
    if (all && result->is_of_note()) write_values(*result, page);
  }
  if (view.test.empty()) return;
  page.blank_line();
  page.line("Wrote " + view.test);
}

std::string json(const View& view) {
  Json enums = Json::array();
  for (const Result& result : view.report.results) enums.push_back(result_json(result));
  Json assertions = Json::array();
  for (const Assertion& each : view.report.assertions) {
    assertions.push_back({{"text", each.typed},
                          {"symbol", each.function.symbol},
                          {"holds", each.ran ? Json(each.holds) : Json()},
                          {"answer", each.ran ? Json(each.answer.in_words()) : Json()}});
  }
  return document({{"libraries", view.libraries},
                   {"headers", view.headers},
                   {"enums", enums},
                   {"assertions", assertions},
                   {"test", filled_or_null(view.test)},
                   {"findings", findings_json(view.findings)}});
}

}  // namespace

const Formats<View>& formats() {
  static const Formats<View> table{write_text, {{kJson, json}}};
  return table;
}

}  // namespace gpuship::abi
