#include "commands/find/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "findings/reasons.h"
#include "output/check_report.h"
#include "output/findings_text.h"

namespace gpuship::find {
namespace {

using Outcome = Candidate::Outcome;

constexpr std::size_t kMostVersions = 6;

std::string_view name_of(Outcome outcome) {
  constexpr std::array kNames = {"runs", "fails", "unknown", "unreadable", "other-framework"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

std::string version_of(const source::Release& release) {
  return release.build.empty() ? release.version : release.version + "=" + release.build;
}

// "runs on GTX 1080 (6.1) with driver 570 in .venv".
std::string demand_of(const Question& question) {
  std::vector<std::string> gpus;
  std::vector<std::string> drivers;
  for (const Device& gpu : question.options.settings.gpus) {
    gpus.push_back(fmt::format("{} ({})", gpu_label(gpu), gpu.architecture()));
    if (gpu.driver && question.options.drivers.empty()) add_once(drivers, gpu.driver->text());
  }
  for (const DriverVersion& driver : question.options.drivers) add_once(drivers, driver.text());
  std::string text = gpus.empty() ? "loads" : "runs on " + in_words(gpus, 4);
  if (!drivers.empty() && !gpus.empty()) text += " with driver " + in_words(drivers);
  if (question.options.rocm) text += " with ROCm " + question.options.rocm->text();
  return question.host == nullptr ? text : text + " in " + question.host->environment.name;
}

Cell headline(const Answer& answer) {
  const SearchResult& search = answer.search;
  const std::string demand = demand_of(answer.question);
  const bool is_sure = search.is_whole() && std::ranges::count(search.candidates, Outcome::unknown,
                                                               &Candidate::outcome) == 0;
  if (const Candidate* best = search.best()) {
    return {fmt::format("{} is the newest release that {}{}", best->release.title(),
                        is_sure ? "" : "surely ", demand),
            Style::green};
  }
  return {fmt::format("No release of {}{} {}{}", answer.question.name.requirement.name,
                      answer.question.name.requirement.specifier, is_sure ? "" : "surely ", demand),
          Style::red};
}

Cells row_of(const Candidate& candidate) {
  const findings::Report& report = candidate.report;
  const compat::Result* worst = worst_result(report);
  const bool has_verdict = worst != nullptr;
  const bool runs = candidate.outcome == Outcome::runs;
  Cell verdict = runs ? Cell{"loads", Style::green} : Cell{"no", Style::red};
  if (has_verdict && runs == (worst->judgement.verdict <= compat::Verdict::jit))
    verdict = verdict_cell(worst->judgement.verdict);
  if (candidate.outcome == Outcome::unknown || candidate.outcome == Outcome::unreadable)
    verdict = {"unknown", Style::yellow};
  std::optional<compat::Minimum> minimum;
  for (const compat::Result& result : report.results) {
    const auto& own = result.judgement.minimum;
    if (own && (!minimum || own->is_above(*minimum))) minimum = own;
  }
  std::string reason = candidate.reason;
  if (runs && has_verdict && minimum) {
    reason = fmt::format("from {}{}{}{}", minimum->driver ? "driver " : "",
                         findings::software_text(minimum), reason.empty() ? "" : "; ", reason);
  }
  return {{version_of(candidate.release)}, verdict, {reason}};
}

void write_left_out(const Answer& answer, Page& page) {
  const SearchResult& search = answer.search;
  const std::size_t most = answer.all ? SIZE_MAX : kMostVersions;
  const Candidate* best = search.best();
  std::vector<std::pair<std::string, std::vector<std::string>>> by_cause;
  for (const source::Skipped& each : search.skipped) {
    if (best != nullptr && !answer.all &&
        python::compare_versions(each.version, best->release.version) == std::strong_ordering::less)
      continue;
    std::string cause = source::describe(each);
    if (each.why == source::Skipped::Why::other_platform && !answer.all)
      cause = "not for " + source::describe(search.platform);
    if (each.why == source::Skipped::Why::prerelease) cause += "; --pre tries them";
    auto same = std::ranges::find(by_cause, cause, [](const auto& entry) { return entry.first; });
    if (same == by_cause.end()) same = by_cause.insert(same, {cause, {}});
    add_once(same->second, each.version);
  }
  if (!by_cause.empty() || !search.untried.empty()) page.blank_line();
  for (const auto& [cause, versions] : by_cause)
    page.paragraph({"Skipped: "}, fmt::format("{} ({}).", in_words(versions, most), cause), 2);
  std::vector<std::string> untried;
  for (const source::Release& each : search.untried) add_once(untried, version_of(each));
  if (untried.empty()) return;
  page.paragraph(
      {"Not tried: "},
      in_words(untried, most) +
          (search.ran_out ? ", since that would download more than --max-download allows."
                          : ". That a release runs says nothing of an older one."),
      2);
}

void write_text(const Answer& answer, Page& page) {
  const Cell first = headline(answer);
  page.line(first.text, first.style);
  std::vector<Cells> rows;
  rows.reserve(answer.search.candidates.size());
  for (const Candidate& candidate : answer.search.candidates) rows.push_back(row_of(candidate));
  if (!rows.empty()) {
    page.blank_line();
    page.table({{"RELEASE"}, {"RUNS"}, {"BECAUSE"}}, rows);
  }
  write_left_out(answer, page);
  const Candidate* best = answer.search.best();
  if (best == nullptr) return;
  std::vector<Finding> findings = best->report.findings;
  std::erase_if(findings, [&](const Finding& each) {
    return each.severity == Severity::note && !answer.all;
  });
  write_findings(findings, {}, {answer.all, best->report.artifact, "", true}, page);
  page.blank_line();
  page.paragraph({}, fmt::format("Judged from {}; nothing was run.", best->release.file.name), 2);
  if (const auto& pins = best->pins_not_judged; !pins.empty()) {
    page.paragraph({},
                   fmt::format("Not judged: its {} {}.{}", pins.size() == 1 ? "pin" : "pins",
                               in_words(pins, answer.all ? SIZE_MAX : 2),
                               answer.question.follows_all_pins || answer.question.host != nullptr
                                   ? ""
                                   : " --deps fetches and judges those too."),
                   2);
  }
  page.blank_line();
  page.line("To install it, type:", Style::bold);
  page.line("  " + answer.command);
}

Json release_json(const source::Release& release) {
  return {{"version", release.version},
          {"file", release.file.name},
          {"index", release.index ? Json(source::shown_address(release.index->address)) : Json()}};
}

std::string json(const Answer& answer) {
  const SearchResult& search = answer.search;
  Json candidates = Json::array();
  for (const Candidate& each : search.candidates) {
    Json& entry = candidates.emplace_back(release_json(each.release));
    entry["outcome"] = name_of(each.outcome);
    entry["reason"] = filled_or_null(each.reason);
    const Json checked = check_members({each.report}, "");
    entry["results"] = each.report.survey ? Json::array() : checked.at("results");
    entry["findings"] = checked.at("findings");
    entry["pins_not_judged"] = each.pins_not_judged;
  }
  Json skipped = Json::array();
  for (const source::Skipped& each : search.skipped)
    skipped.push_back({{"version", each.version}, {"reason", source::describe(each)}});
  Json untried = Json::array();
  for (const source::Release& each : search.untried) untried.push_back(release_json(each));
  const Candidate* best = search.best();
  return document({{"package", answer.question.name.requirement.name},
                   {"python", text_or_null(search.platform.python)},
                   {"platform", platform_name(search.platform.cpu, search.platform.windows)},
                   {"best", best == nullptr ? Json() : release_json(best->release)},
                   {"commands", best == nullptr ? Json::array() : Json::array({answer.command})},
                   {"candidates", candidates},
                   {"skipped", skipped},
                   {"untried", untried}});
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{write_text, {{kJson, json}}};
  return table;
}

}  // namespace gpuship::find
