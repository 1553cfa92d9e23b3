// Finding the one error that broke a build, among many that did not.
//
// The first error in a log is often a probe that the build survived, and the last is mostly a tool
// saying that the tool below it failed. So an error's words count for less than what followed it.
// We set aside all that a sign of success came after, find the step that ended the job, and take
// the first definite error there that a build tool gave up on.
#include "commands/triage/choose.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace gpuship::triage {
namespace {

using Events = std::vector<const Event*>;

// Further from the failure than this, a line that might be a cause has probably been survived.
constexpr std::uint64_t kNearLines = 150;
constexpr std::size_t kMostFailures = 200;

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

bool is_error(const Event& event) {
  return event.role == Role::error || event.role == Role::test_failed;
}

bool is_cause(const Event& event) {
  return !is_consequence(event.role) && !event.victim;
}

bool is_guess(const Event& event) {
  return event.rule->id == "last-output";
}

class Chooser {
 public:
  explicit Chooser(const Trace& trace) : trace_(trace) {
    for (const Event& event : trace.events) {
      if (event.role == Role::test_failed || (event.certain && !event.test.empty()))
        failed_tests_.insert(test_key(event.test));
    }
    for (const Event& event : trace.events)
      (is_survived(event) ? survived_ : live_).push_back(&event);
  }

  Choice run() {
    Choice choice;
    const Events events = in_failed_step();
    if (!trace_.ended_well) choice.failures = failures_in(events);
    const bool explained = !choice.failures.empty() &&
                           choice.failures.front().event->role <= Role::error &&
                           !is_guess(*choice.failures.front().event);
    // A test that passed at last is the cause only where nothing else is.
    const Event* retried =
        first_of(survived_, [&](const Event& each) { return each.certain && passed_later(each); });
    const bool only_tests =
        choice.failures.empty() ||
        (!explained && choice.failures.front().event->role != Role::test_failed);
    if (retried != nullptr && only_tests &&
        (choice.failures.empty() || retried->step == choice.failures.front().event->step))
      choice.failures = {{retried, nullptr, "", true}};
    if (choice.failures.empty()) return {.survived = all_of(survived_, is_error)};

    const Event* cause = choice.failures.front().event;
    choice.consequences = all_of(live_, [&](const Event& each) {
      const bool later_step =
          each.step != cause->step && each.line > cause->line && each.role >= Role::suspect;
      return &each != cause &&
             (is_consequence(each.role) || (each.victim && is_error(each)) || later_step);
    });
    std::ranges::stable_sort(choice.consequences, {},
                             [](const Event* each) { return each->role == Role::banner; });
    choice.survived =
        all_of(survived_, [&](const Event& each) { return is_error(each) && &each != cause; });
    return choice;
  }

 private:
  bool passed_later(const Event& event) const {
    const auto passed =
        event.test.empty() ? trace_.passed_at.end() : trace_.passed_at.find(test_key(event.test));
    return passed != trace_.passed_at.end() && passed->second >= event.last_line;
  }

  bool is_survived(const Event& event) const {
    if (event.forgiven || event.step->end == Step::End::passed || passed_later(event)) return true;
    // Another suite's success does not undo a failed test.
    const bool of_failed_test = !event.test.empty() && failed_tests_.contains(test_key(event.test));
    return event.successes < event.step->successes && !of_failed_test;
  }

  // The first step that failed, unless the job plainly went on and failed again in earnest.
  Events in_failed_step() const {
    const auto in = [&](const Step* step) {
      return all_of(live_, [&](const Event& each) { return each.step.get() == step; });
    };
    const auto strength = [&](const Step* step) {
      Role best = Role::weak;
      for (const Event* each : in(step)) {
        if (is_cause(*each) && each->rule->kind != Class::unknown)
          best = std::max(best, std::min(each->role, Role::suspect));
      }
      return best;
    };
    const Step* chosen = nullptr;
    for (const std::shared_ptr<Step>& step : trace_.failed_steps) {
      const bool went_on = chosen != nullptr && step->passed_before > chosen->passed_before;
      if (chosen == nullptr || (!step->tidies_up && strength(step.get()) > Role::weak &&
                                (went_on || strength(chosen) == Role::weak)))
        chosen = step.get();
    }
    if (chosen != nullptr) return in(chosen);
    const Events own = all_of(live_, [](const Event& each) {
      return !each.step->tidies_up || is_consequence(each.role);
    });
    return std::ranges::any_of(
               own, [](const Event* each) { return is_cause(*each) && !is_guess(*each); })
               ? own
               : live_;
  }

  // The build tool gave up after it, within the same command. ninja prints an error of a job that
  // failed only under that job's heading.
  static Events confirmed_in(const Events& events) {
    std::map<std::uint64_t, std::uint64_t> gave_up;
    std::set<std::uint64_t> with_headings;
    for (const Event* each : events) {
      if (each->role == Role::wrapper)
        gave_up[each->epoch] = std::max(gave_up[each->epoch], each->last_line);
      if (each->rule->block == Block::ninja) with_headings.insert(each->epoch);
    }
    return all_of(events, [&](const Event& each) {
      if (!is_cause(each) || !is_error(each)) return false;
      return each.certain ||
             (gave_up[each.epoch] > each.line && !with_headings.contains(each.epoch));
    });
  }

  static Failure refined(const Event& event, const Events& events) {
    Failure failure{&event, nullptr, event.target};
    if (!event.vague) return failure;
    const std::string test = event.role == Role::test_failed ? test_key(event.test) : "";
    const Events inner = all_of(events, [&](const Event& each) {
      const bool in_block =
          event.block != 0 && each.block == event.block && each.line >= event.line;
      return &each != &event && is_cause(each) && !is_guess(each) &&
             (in_block ||
              (!test.empty() && each.role != Role::weak && test_key(each.test) == test));
    });
    const auto rank = [](const Event* each) {
      if (each->role == Role::test_failed) return 0;
      if (each->vague) return each->heading ? 1 : 2;
      return each->role == Role::weak ? 1 : 3 + (each->certain && !each->test.empty() ? 1 : 0);
    };
    const auto best = std::ranges::max_element(inner, {}, rank);
    if (best == inner.end() || rank(*best) == 0) return failure;
    const Event* telling = first_of(inner, [](const Event& each) {
      return each.vague && each.rule->kind == Class::environment;
    });
    return {*best, telling != nullptr ? telling : &event, event.target};
  }

  // The first telling line of the last cluster before the job gave up.
  const Event* nearest(const Events& events, const Event* stop, Role least) const {
    const std::uint64_t end = stop != nullptr ? stop->line : trace_.lines + 1;
    const Events possible = all_of(events, [&](const Event& each) {
      const bool near = each.last_line + kNearLines >= end || each.role == Role::error ||
                        (stop != nullptr && each.cluster == stop->cluster);
      return is_cause(each) && !is_guess(each) && each.role >= least && each.line < end && near;
    });
    if (possible.empty()) return nullptr;
    const std::uint64_t cluster = std::ranges::max(possible, {}, &Event::last_line)->cluster;
    const Events last = all_of(events, [&](const Event& each) {
      return each.cluster == cluster && is_cause(each) && !is_guess(each) && each.role >= least;
    });
    const Event* best =
        first_of(last, [](const Event& each) { return each.rule->kind > Class::change; });
    const Event* first = last.front();
    if (best == nullptr || is_error(*first)) best = first;
    // A loop of retries repeats it.
    return first_of(events, [&](const Event& each) {
      return each.signature == best->signature && is_cause(each);
    });
  }

  const Event* likeliest(const Events& events) const {
    const Event* stop = first_of(events, [](const Event& each) {
      return each.role > Role::banner && is_consequence(each.role);
    });
    const auto after = [&](Role least) {
      return first_of(events, [&](const Event& each) {
        return stop != nullptr && each.line > stop->line && is_cause(each) && !is_guess(each) &&
               each.role >= least && (stop->role == Role::wrapper || each.line < stop->line + 4);
      });
    };
    if (stop != nullptr && stop->role == Role::cancel) {
      const Event* before = nearest(events, stop, Role::suspect);
      return before != nullptr && before->cluster == stop->cluster ? before : stop;
    }
    // A tool may print its own failure before the output of what it ran.
    for (const Event* each : {nearest(events, stop, Role::suspect), after(Role::error),
                              nearest(events, stop, Role::weak), after(Role::suspect)}) {
      if (each != nullptr) return each;
    }
    if (stop != nullptr && (stop->role == Role::wrapper || stop->rule->kind != Class::unknown))
      return stop;
    const Event* guess = first_of(events, is_guess);
    if (guess != nullptr) return guess;
    return stop != nullptr
               ? stop
               : first_of(events, [](const Event& each) { return each.role == Role::banner; });
  }

  static void name_target(Failure& failure, const Events& events) {
    if (!failure.target.empty() || !failure.event->test.empty()) return;
    const Events named = all_of(events, [&](const Event& each) {
      return each.role == Role::wrapper && !each.target.empty() && !each.victim &&
             each.last_line >= failure.event->line && each.epoch == failure.event->epoch;
    });
    // In a parallel build the next one to fail may be another's.
    const std::string file =
        failure.event->signature.substr(0, failure.event->signature.find_first_of(":("));
    const Event* own = first_of(
        named, [&](const Event& each) { return each.target.find(file) != std::string::npos; });
    if (!named.empty()) failure.target = (own != nullptr ? own : named.front())->target;
  }

  std::vector<Failure> failures_in(const Events& events) const {
    std::vector<Failure> failures;
    std::set<std::string> seen;
    std::set<std::uint64_t> blocks;
    for (const Event* each : confirmed_in(events)) {
      if (failures.size() == kMostFailures ||
          (each->block != 0 && !blocks.insert(each->block).second))
        continue;
      const Failure failure = refined(*each, events);
      // One for each test, and for each source file or target.
      const std::string& test = failure.event->test;
      if (seen.insert(test.empty() ? failure.event->signature : test_key(test)).second)
        failures.push_back(failure);
    }
    if (failures.empty()) {
      if (const Event* event = likeliest(events)) failures.push_back(refined(*event, events));
    }
    const Event* spoiler =
        first_of(events, [](const Event& each) { return each.rule->overrides && is_cause(each); });
    if (spoiler != nullptr && !failures.empty() && failures.front().event != spoiler) {
      std::erase_if(failures, [&](const Failure& each) { return each.event == spoiler; });
      failures.insert(failures.begin(), {spoiler, nullptr, spoiler->target});
    }
    for (Failure& failure : failures) name_target(failure, events);
    return failures;
  }

  const Trace& trace_;
  std::set<std::string> failed_tests_;
  Events live_;
  Events survived_;
};

}  // namespace

Choice choose(const Trace& trace) {
  return Chooser(trace).run();
}

}  // namespace gpuship::triage
