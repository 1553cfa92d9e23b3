#include "commands/link/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "output/findings_text.h"
#include "output/json.h"

namespace gpuship::link {
namespace {

// An `a` target goes without saying beside its plain one.
std::vector<std::string> guard_names(const std::vector<Target>& targets) {
  std::vector<std::string> names;
  for (const Target& target : targets) {
    if (target.variant == Variant::plain || std::ranges::count(targets, Target{target.sm}) == 0)
      names.push_back(sm_name(target));
  }
  return names;
}

std::string linker_text(const Report& report) {
  const std::string first = "nvlink " + report.linkers.front().text();
  if (report.linkers.size() > 1)
    return fmt::format("{} to {} (--nvlink picks one)", first, report.linkers.back().text());
  return first + (report.linker_inferred ? ", the toolkit of the inputs" : "");
}

void write_link(const Report& report, bool all, Page& page) {
  constexpr std::size_t kMostInputs = 3;
  constexpr std::array kStyles = {Style::green, Style::red, Style::yellow};
  page.line(in_words(report.inputs, all ? SIZE_MAX : kMostInputs), Style::bold);
  page.line(fmt::format("  {} with relocatable code; {}",
                        counted(report.containers, report.archives_only ? "member" : "object"),
                        linker_text(report)));
  std::vector<Cells> rows;
  rows.reserve(report.results.size());
  for (const Result& result : report.results) {
    rows.push_back({{sm_name(result.target)},
                    {std::string(name_of(result.verdict)),
                     kStyles.at(static_cast<std::size_t>(result.verdict))},
                    {result.because}});
  }
  page.blank_line();
  page.table({{"TARGET"}, {report.archives_only ? "A CALLER" : "LINK"}, {"BECAUSE"}}, rows);
  write_findings(report.findings, {}, {all, report.inputs.size() == 1 ? report.inputs[0] : ""},
                 page);
  for (const Result& result : report.results) {
    if (!all || result.undefined.empty()) continue;
    page.blank_line();
    page.line("Undefined for " + sm_name(result.target), Style::bold);
    for (const Undefined& each : result.undefined)
      page.line(fmt::format("  {} in {}", each.name, each.path));
  }
}

Json undefined_json(const Undefined& undefined) {
  Json definitions = Json::array();
  for (const auto& [path, targets] : undefined.defined_in)
    definitions.push_back({{"path", path}, {"targets", targets}});
  return {{"symbol", undefined.symbol},
          {"name", undefined.name},
          {"path", undefined.path},
          {"caller", filled_or_null(undefined.caller)},
          {"kernel", filled_or_null(undefined.kernel)},
          {"absent", definitions.empty() ? "everywhere" : "for-target"},
          {"defined_in", definitions},
          {"nearest", filled_or_null(undefined.nearest)}};
}

Json result_json(const Result& result, const Report& report) {
  Json images = Json::array();
  for (const auto& [path, image] : result.images)
    images.push_back({{"path", path}, {"image", filled_or_null(image)}});
  Json undefined = Json::array();
  for (const Undefined& each : result.undefined) undefined.push_back(undefined_json(each));
  return {{"inputs", report.inputs},
          {"target", sm_name(result.target)},
          {"verdict", name_of(result.verdict)},
          {"because", result.because},
          {"nvlink", report.linkers.size() == 1 ? Json(report.linkers.front().text()) : Json()},
          {"images", images},
          {"undefined", undefined}};
}

void write_text(const Answer& answer, Page& page) {
  const bool all = answer.all;
  if (answer.links.empty()) page.line("No link was predicted.", Style::bold);
  for (const Report& report : answer.links) {
    if (&report != answer.links.data()) page.blank_line();
    write_link(report, all, page);
  }
  write_findings(answer.findings, {}, {all}, page);
  if (!answer.guard) return;
  const std::vector<std::string> names = guard_names(answer.guard->targets);
  page.blank_line();
  page.paragraph({},
                 fmt::format("Wrote {}: {} is 1 for {}.", answer.guard->path, answer.guard->macro,
                             names.empty() ? "no target" : in_words(names)),
                 2);
}

std::string json(const Answer& answer) {
  Json results = Json::array();
  for (const Report& report : answer.links) {
    for (const Result& result : report.results) results.push_back(result_json(result, report));
  }
  Json guard;
  if (answer.guard) {
    guard = {{"path", answer.guard->path},
             {"macro", answer.guard->macro},
             {"targets", guard_names(answer.guard->targets)}};
  }
  return document(
      {{"results", results}, {"guard", guard}, {"findings", findings_json(answer.all_findings())}});
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{write_text, {{kJson, json}}};
  return table;
}

std::vector<Finding> Answer::all_findings() const {
  std::vector<Finding> gathered = findings;
  for (const Report& report : links)
    gathered.insert(gathered.end(), report.findings.begin(), report.findings.end());
  return gathered;
}

}  // namespace gpuship::link
