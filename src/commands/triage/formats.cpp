#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "commands/triage/folding.h"
#include "commands/triage/report.h"
#include "output/annotations.h"
#include "output/json.h"
#include "output/markdown.h"

namespace gpuship::triage {
namespace {

constexpr std::size_t kMostListed = 20;
constexpr std::size_t kLongestLine = 400;

// The file of the repository and the line that a diagnostic names, if it names one.
std::pair<std::string, unsigned> source_of(const std::string& text) {
  static const RE2 place(R"(^((?:[A-Za-z]:)?[^\s:()]+)(?::|\()(\d{1,9})\b)", RE2::Latin1);
  static const RE2 workspace(R"(^(?:.*?/(?:_?_?work|__w)|[A-Za-z]:/a)/[^/]+/[^/]+/|^(?:\./)+)",
                             RE2::Latin1);
  std::string file;
  unsigned line = 0;
  if (!RE2::PartialMatch(text, place, &file, &line)) return {};
  file = replace_all(file, "\\", "/");
  RE2::Replace(&file, workspace, "");
  if (file.starts_with('/') || file.starts_with("..") || contains(file, ":") ||
      !contains(file, "."))
    return {};
  return {file, line};
}

Json events_json(const std::vector<const Event*>& events, std::size_t most) {
  Json list = Json::array();
  for (const Event* event : events) {
    if (list.size() < most)
      list.push_back({{"line", event->line}, {"text", event->text}, {"count", event->count}});
  }
  return list;
}

Json failure_json(const Diagnosis& diagnosis, std::size_t index) {
  const Failure& failure = diagnosis.choice.failures[index];
  const Event& event = *failure.event;
  return {{"line", event.line},
          {"text", event.text},
          {"count", event.count},
          {"rule", event.rule->id},
          {"target", filled_or_null(failure.target)},
          {"test", filled_or_null(event.test)},
          {"step", filled_or_null(step_of(event))},
          {"on_base",
           diagnosis.on_base.empty() ? Json() : Json(static_cast<bool>(diagnosis.on_base[index]))}};
}

Json log_json(const Diagnosis& diagnosis, std::size_t most) {
  constexpr std::array kHistories = {"", "flaky", "persistent", "varying"};
  const Trace& trace = *diagnosis.trace;
  Json context = Json::array();
  for (const Quoted& each :
       diagnosis.cause() != nullptr ? diagnosis.cause()->event->context : std::vector<Quoted>())
    context.push_back({{"line", each.line},
                       {"text", each.text},
                       {"lines", std::max<std::uint64_t>(each.folded, 1)}});
  Json others = Json::array();
  for (std::size_t index = 1; index < diagnosis.choice.failures.size() && index <= most; ++index)
    others.push_back(failure_json(diagnosis, index));
  Json warnings = Json::array();
  for (const auto& [line, text, count, backtrace_lines] : trace.warnings) {
    if (warnings.size() < most)
      warnings.push_back(
          {{"line", line}, {"text", text}, {"count", count}, {"backtrace_lines", backtrace_lines}});
  }
  Json sccache;
  if (trace.sccache)
    sccache = {{"compile_failures", trace.sccache->compile_failures},
               {"cache_errors", trace.sccache->cache_errors}};
  return {{"path", trace.path},
          {"class", name_of(diagnosis.kind)},
          {"retry", diagnosis.retry},
          {"cause", diagnosis.cause() != nullptr ? failure_json(diagnosis, 0) : Json()},
          {"because", diagnosis.because},
          {"next", filled_or_null(diagnosis.next)},
          {"context", context},
          {"truncated", !diagnosis.truncation.empty()},
          {"attempts", filled_or_null(kHistories.at(static_cast<std::size_t>(diagnosis.history)))},
          {"victim_of", filled_or_null(diagnosis.victim_of)},
          {"other_failures", others},
          {"consequences", events_json(diagnosis.choice.consequences, most)},
          {"survived", events_json(diagnosis.choice.survived, most)},
          {"warning_count", trace.warning_count},
          {"warnings", warnings},
          {"sccache", sccache},
          {"lines", trace.lines}};
}

std::string markdown(const Answer& answer) {
  const Diagnoses& diagnoses = answer.diagnoses;
  std::string text;
  std::size_t failed = 0;
  for (const Diagnosis& diagnosis : diagnoses) {
    const Failure* cause = diagnosis.cause();
    if (cause == nullptr || ++failed > kMostListed) continue;
    text +=
        fmt::format("### {}: {}\n\n> {}\n\n- **Line:** {}\n", markdown_text(diagnosis.trace->path),
                    verdict_of(diagnosis),
                    markdown_text(shortened(cause->event->text, kLongestLine)), cause->event->line);
    const std::size_t others = diagnosis.choice.failures.size() - 1;
    for (const auto& [label, value] : {std::pair("Target", cause->target),
                                       {"Test", cause->event->test},
                                       {"Step", step_of(*cause->event)},
                                       {"Because", diagnosis.because},
                                       {"Next", diagnosis.next},
                                       {"Truncated", diagnosis.truncation},
                                       {"Also failed", others > 0 ? std::to_string(others) : ""}}) {
      if (!value.empty())
        text += fmt::format("- **{}:** {}\n", label, markdown_text(shortened(value, kLongestLine)));
    }
    text += '\n';
  }
  if (failed > kMostListed) text += fmt::format("{} more failed.\n\n", failed - kMostListed);
  if (failed < diagnoses.size())
    text += fmt::format("No failure shows in {}.\n",
                        counted(diagnoses.size() - failed, failed > 0 ? "other log" : "log"));
  return text;
}

std::string github(const Answer& answer) {
  const Diagnoses& diagnoses = answer.diagnoses;
  std::string text;
  for (const Diagnosis& diagnosis : diagnoses) {
    if (diagnosis.cause() == nullptr) continue;
    const Event& event = *diagnosis.cause()->event;
    const auto [file, line] = source_of(event.text);
    text += annotation(
        diagnosis.victim_of.empty() ? Severity::error : Severity::note,
        "gpuship: " + verdict_of(diagnosis),
        fmt::format("{}\n{}, line {}: {}\n{}", shortened(event.text, kLongestLine),
                    diagnosis.trace->path, event.line, diagnosis.because, diagnosis.next),
        file, line);
  }
  return text;
}

std::string json(const Answer& answer) {
  const auto& [diagnoses, all] = answer;
  Json logs = Json::array();
  for (const Diagnosis& diagnosis : diagnoses)
    logs.push_back(log_json(diagnosis, all ? SIZE_MAX : kMostListed));
  return document({{"logs", logs}});
}

}  // namespace

const Formats<Answer>& formats() {
  static const Formats<Answer> table{write_text,
                                     {{kJson, json}, {kMarkdown, markdown}, {kGithub, github}}};
  return table;
}

}  // namespace gpuship::triage
