#include "commands/triage/recorder.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/text.h"

namespace gpuship::triage {
namespace {

constexpr std::size_t kMostEvents = 6000;
constexpr std::size_t kKeptAtEachEnd = 1000;
constexpr std::size_t kLinesBefore = 3;
constexpr std::size_t kMostErrorsWithContext = 500;
constexpr std::size_t kMostGathering = 8;
constexpr std::size_t kMostTests = 500'000;
constexpr std::size_t kMostTroubledTests = 20'000;
constexpr std::size_t kLongestText = 1200;

bool is_spent(const Event& event) {
  return event.forgiven || event.step->end == Step::End::passed;
}

}  // namespace

std::string test_key(std::string_view name) {
  constexpr std::size_t kLongest = 200;
  const std::size_t file = name.find(".py::");
  if (file != std::string_view::npos) name.remove_prefix(file + 5);
  return replace_all(name.substr(0, kLongest), "::", ".");
}

void Recorder::see(const Line& line, Form form) {
  recent_.add(line, form);
  if (gathering_.empty()) return;
  std::erase_if(gathering_, [&](Event* event) { return !RecentLines::append(line, form, *event); });
}

Event& Recorder::record(Event event) {
  if (event.epoch != std::exchange(epoch_, event.epoch) && !seen_.empty()) seen_ = {};
  if (trace_.events.size() >= kMostEvents) thin();
  event.signature = signature_of(event.text);
  event.last_line = event.line;
  // Each failed target keeps its own first error.
  Event*& known = seen_[event.signature + event.test + (event.vague ? event.target : "") +
                        (event.certain ? "!" : "")];
  if (known != nullptr && !known->forgiven && !event.vague && !event.borrowed) {
    ++known->count;
    if (known->line != event.line && !known->context.empty() &&
        known->context.back().line == event.line)
      known->context.pop_back();
    known->last_line = event.line;
    known->cluster = event.cluster;
    known->work = event.work;
    known->uncaught = known->uncaught || event.uncaught;
    known->rethrown = false;
    return *(last_ = known);
  }
  event.text = shortened(event.text, kLongestText);
  // Of a flood of errors the first is the cause.
  errors_ = event.role == Role::error && !event.certain ? errors_ + 1 : 0;
  const bool worth_context = errors_ < kMostErrorsWithContext && event.context.empty();
  if (worth_context) event.context = recent_.last(kLinesBefore + 1);
  if (!event.test.empty() && troubled_tests_.size() < kMostTroubledTests)
    troubled_tests_.insert(test_key(event.test));
  known = last_ = &trace_.events.emplace_back(std::move(event));
  if (worth_context && gathering_.size() < kMostGathering) gathering_.push_back(last_);
  return *last_;
}

void Recorder::note_pass(const std::string& test, std::uint64_t line) {
  const std::string key = test_key(test);
  if (troubled_tests_.contains(key)) trace_.passed_at[key] = line;
  if (trace_.lists_passes && trace_.passed_tests.size() < kMostTests)
    trace_.passed_tests.insert(std::hash<std::string>()(key));
}

// Of each role apart, so that a flood of one kind cannot push out the one error that matters.
void Recorder::thin() {
  std::erase_if(trace_.events, is_spent);
  const auto group_of = [](const Event& event) -> std::size_t {
    if (is_consequence(event.role)) return 0;
    const bool outlived = event.test.empty() && event.successes < event.step->successes;
    return event.role >= Role::error && !outlived ? 1 : 2;
  };
  std::array<std::size_t, 3> total{};
  std::array<std::size_t, 3> seen{};
  for (const Event& event : trace_.events) ++total.at(group_of(event));
  std::deque<Event> kept;
  for (Event& event : trace_.events) {
    const std::size_t group = group_of(event);
    const std::size_t index = seen.at(group)++;
    const std::size_t most = group == 1 ? kKeptAtEachEnd : kKeptAtEachEnd / 2;
    if (index < most || total.at(group) - index <= most) kept.push_back(std::move(event));
  }
  trace_.events = std::move(kept);
  seen_.clear();
  gathering_.clear();
  last_ = nullptr;
}

}  // namespace gpuship::triage
