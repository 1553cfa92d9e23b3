#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "commands/triage/folding.h"
#include "commands/triage/report.h"

namespace gpuship::triage {
namespace {

constexpr std::size_t kMostRows = 3;
constexpr std::size_t kRowWidth = 84;
constexpr std::size_t kCauseWidth = 280;

class Writer {
 public:
  Writer(const Diagnosis& diagnosis, bool all, Page& page)
      : diagnosis_(diagnosis), trace_(*diagnosis.trace), all_(all), page_(page) {}

  void write() {
    page_.line(fmt::format("{}: {}", trace_.path, verdict_of(diagnosis_)), Style::bold);
    if (const Failure* cause = diagnosis_.cause()) write_cause(*cause);
    if (!diagnosis_.truncation.empty())
      page_.paragraph({"  truncated: ", Style::yellow}, diagnosis_.truncation, 4);
    if (diagnosis_.cause() == nullptr && !all_) return;
    write_other_failures();
    write_events("Consequences", diagnosis_.choice.consequences);
    write_events("Survived, so not the cause", diagnosis_.choice.survived);
    write_warnings();
    if (!trace_.sccache || trace_.sccache->compile_failures + trace_.sccache->cache_errors == 0)
      return;
    page_.blank_line();
    page_.paragraph(
        {},
        fmt::format(
            "sccache counted {} and {}. It also counts failed configure checks, and compiles "
            "without the cache after an error.",
            counted(trace_.sccache->compile_failures, "compile failure"),
            counted(trace_.sccache->cache_errors, "cache error")),
        2);
  }

 private:
  std::string cut(std::string_view text, std::size_t most) const {
    const std::string spaced = replace_all(text, "\t", "  ");
    return all_ ? spaced : abridged(spaced, most);
  }

  void write_cause(const Failure& cause) {
    const Event& event = *cause.event;
    page_.blank_line();
    page_.paragraph({fmt::format("line {}: ", event.line), Style::red},
                    cut(event.text, kCauseWidth) +
                        (event.count > 1 ? fmt::format(" ({} times)", event.count) : ""),
                    2);
    for (const auto& [label, text] : {std::pair("  target: ", cause.target),
                                      {"  test: ", event.test},
                                      {"  step: ", step_of(event)}}) {
      if (!text.empty())
        page_.paragraph({label, Style::faint}, all_ ? text : shortened(text, 2 * kRowWidth), 4);
    }
    page_.paragraph({"  because: ", Style::faint}, diagnosis_.because, 4);
    page_.paragraph({"  next: ", Style::faint}, diagnosis_.next, 4);
    if (event.context.size() < 2 || (event.vague && !is_last_output(event) && !all_)) return;
    page_.blank_line();
    for (const Quoted& each : event.context) {
      const std::string folded =
          each.folded > 1 ? fmt::format(" (+{} of backtrace)", counted(each.folded - 1, "line"))
                          : "";
      const bool own = each.line == event.line;
      page_.line(fmt::format("{} {:>7}  {}{}", own ? '>' : ' ',
                             each.line > 0 ? std::to_string(each.line) : "",
                             cut(each.text, kRowWidth - folded.size()), folded),
                 own ? Style::plain : Style::faint);
    }
  }

  void write_rows(const std::string& heading,
                  const std::vector<std::pair<std::string, std::string>>& rows) {
    if (rows.empty()) return;
    page_.blank_line();
    page_.line(heading);
    const std::size_t shown =
        all_ || rows.size() == kMostRows + 1 ? rows.size() : std::min(rows.size(), kMostRows);
    for (std::size_t index = 0; index < shown; ++index)
      page_.line(fmt::format("  {:>7}  {}", rows[index].first, rows[index].second));
    if (shown < rows.size())
      page_.line(fmt::format("  {:>7}  and {} more; --all shows them", "", rows.size() - shown),
                 Style::faint);
  }

  void write_other_failures() {
    std::vector<std::pair<std::string, std::string>> rows;
    for (std::size_t index = 1; index < diagnosis_.choice.failures.size(); ++index) {
      const Event& event = *diagnosis_.choice.failures[index].event;
      const std::string old =
          !diagnosis_.on_base.empty() && diagnosis_.on_base[index] ? "(on the base too) " : "";
      rows.emplace_back(
          std::to_string(event.line),
          old + cut(event.test.empty() || event.vague ? event.text : event.test + ": " + event.text,
                    kRowWidth - old.size()));
    }
    write_rows("Also failed", rows);
  }

  void write_events(const std::string& heading, const std::vector<const Event*>& events) {
    std::vector<std::pair<std::string, std::string>> rows;
    std::unordered_set<std::string_view> seen;
    for (const Event* event : events) {
      if (seen.insert(event->signature).second)
        rows.emplace_back(std::to_string(event->line), cut(event->text, kRowWidth));
    }
    write_rows(heading, rows);
  }

  void write_warnings() {
    std::vector<std::pair<std::string, std::string>> rows;
    std::uint64_t backtrace_lines = 0;
    for (const FoldedWarning& each : trace_.warnings) {
      backtrace_lines += each.backtrace_lines;
      rows.emplace_back(fmt::format("{}x", each.count), cut(each.text, kRowWidth));
    }
    std::string heading = "Not the cause: " + counted(trace_.warning_count, "warning");
    if (trace_.warning_count > rows.size()) heading += ", folded into " + with_commas(rows.size());
    if (backtrace_lines > 0)
      heading += fmt::format(", with {} of backtraces", counted(backtrace_lines, "line"));
    write_rows(heading, rows);
  }

  const Diagnosis& diagnosis_;
  const Trace& trace_;
  bool all_;
  Page& page_;
};

}  // namespace

std::string verdict_of(const Diagnosis& diagnosis) {
  if (diagnosis.cause() == nullptr)
    return diagnosis.trace->ended_well ? "passed" : "unknown; " + diagnosis.because;
  const std::string kind(name_of(diagnosis.kind));
  if (diagnosis.retry) return kind + "; a rerun may help";
  const bool sure = diagnosis.kind != Class::unknown || diagnosis.history == History::persistent;
  return sure ? kind + "; a rerun will not help" : kind;
}

std::string step_of(const Event& event) {
  const std::string& title = event.step->title;
  if (event.command.empty() || contains(title, event.command)) return title;
  return title.empty() ? event.command : title + " > " + event.command;
}

void write_text(const Answer& answer, Page& page) {
  const auto& [diagnoses, all] = answer;
  std::vector<const Diagnosis*> ordered;
  ordered.reserve(diagnoses.size());
  for (const Diagnosis& each : diagnoses) ordered.push_back(&each);
  std::ranges::stable_sort(ordered, {}, [](const Diagnosis* each) {
    return std::pair(each->cause() == nullptr, !each->victim_of.empty());
  });
  for (std::size_t index = 0; index < ordered.size(); ++index) {
    if (index > 0 && ordered[index - 1]->cause() != nullptr) page.blank_line();
    Writer(*ordered[index], all, page).write();
  }
}

}  // namespace gpuship::triage
