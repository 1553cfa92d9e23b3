#include "commands/triage/meanings.h"

#include <re2/re2.h>

#include <ranges>

namespace gpuship::triage {
namespace {

// A test's own server is on this machine or in a container beside it, and has no domain.
bool names_outside_server(const std::string& text) {
  static const RE2 outside(
      R"((?i)(://|host[=:] ?'?|connect(ion)? to '?)([a-z\d-]+\.)+[a-z]{2,}\b|in name resolution)",
      RE2::Latin1);
  return RE2::PartialMatch(text, outside);
}

}  // namespace

void read_meanings(const Rules& rules, Trace& trace) {
  std::uint64_t failed_test = 0;  // the line of the next
  for (Event& event : std::views::reverse(trace.events)) {
    if (event.role == Role::test_failed) failed_test = event.line;
    const bool of_test =
        !event.test.empty() || (failed_test > 0 && failed_test <= event.line + kSameAccount);
    event.meaning = &event.rule->meaning_of(event.in_english());
    if (event.rule->id == "network" && of_test && !names_outside_server(event.text))
      event.meaning = &rules.named("test-connection");
    if (event.meaning != event.rule) event.vague = event.vague || event.meaning->vague;
  }
}

}  // namespace gpuship::triage
