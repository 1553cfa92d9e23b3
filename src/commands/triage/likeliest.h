#pragma once

#include <algorithm>

#include "commands/triage/trace.h"

// Weighing lines against each other, where nothing shows for certain which one stopped the build.
namespace gpuship::triage {

using Events = std::vector<const Event*>;

template <typename Test>
const Event* first_of(const Events& events, const Test& test) {
  const auto found = std::ranges::find_if(events, [&](const Event* each) { return test(*each); });
  return found == events.end() ? nullptr : *found;
}

template <typename Test>
Events all_of(const Events& events, const Test& test) {
  Events chosen;
  std::ranges::copy_if(events, std::back_inserter(chosen),
                       [&](const Event* each) { return test(*each); });
  return chosen;
}

inline bool is_error(const Event& event) {
  return event.role == Role::error || event.role == Role::test_failed;
}

inline bool is_cause(const Event& event) {
  return !is_consequence(event.role) && !event.victim;
}

// The last output of a program, in which nothing speaks of a failure.
inline bool is_guess(const Event& event) {
  return event.vague && is_last_output(event);
}

// It says what went wrong, and needs no earlier failure to explain it.
inline bool stands_alone(const Event& event) {
  return !event.vague && !event.meaning->aftermath && event.role != Role::test_failed;
}

// Of lines that belong to one failure, the one that says most; null if there are none.
const Event* most_telling(const Events& together);
// What led to `event`, if that only says that something failed or is missing; otherwise null.
const Event* origin_of(const Event& event, const Events& events);
// The cause among the events of a step, in a log of that many lines; null if nothing failed.
const Event* likeliest(const Events& events, std::uint64_t lines);

}  // namespace gpuship::triage
