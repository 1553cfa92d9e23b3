// Finding the one error that broke a build, among many that did not.
//
// The first error in a log is often a probe that the build survived, and the last is mostly a tool
// saying that the tool below it failed. So an error's words count for less than what followed it.
// We set aside all that a sign of success came after, find the step that ended the job, and take
// the first definite error there that a build tool gave up on.
#include "commands/triage/choose.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "commands/triage/likeliest.h"

namespace gpuship::triage {
namespace {

constexpr std::size_t kMostFailures = 200;
constexpr std::size_t kMostLookedAt = 1000;

bool is_test_summary(const Event& event) {
  return event.role == Role::wrapper && event.rule->block == Block::test;
}

// The file that a diagnostic starts with, without its folders.
std::string source_of(const Event& event) {
  return event.signature.substr(0, event.signature.find_first_of(":("));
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
    // A test that passed at last is the cause only where nothing else is.
    const Event* retried =
        first_of(survived_, [&](const Event& each) { return each.certain && passed_later(each); });
    const Event* other = choice.failures.empty() ? nullptr : choice.failures.front().event;
    const bool bare =
        other != nullptr &&
        (is_last_output(*other) ||
         (is_consequence(other->role) && other->role != Role::cancel && !other->rule->names_class));
    if (retried != nullptr && (other == nullptr || (bare && retried->step == other->step)))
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
    const auto has = [&](const Step* step, const auto& test) {
      return first_of(in(step), [&](const Event& each) { return is_cause(each) && test(each); }) !=
             nullptr;
    };
    const auto is_known = [](const Event& each) {
      return each.role > Role::weak && each.meaning->kind != Class::unknown;
    };
    const auto is_worth_rerun = [](const Event& each) {
      return each.meaning->kind == Class::infrastructure;
    };
    const Step* chosen = nullptr;
    for (const std::shared_ptr<Step>& step : trace_.failed_steps) {
      if (chosen == nullptr) chosen = step.get();
      if (chosen->decisive || step->tidies_up || !has(step.get(), is_known)) continue;
      const bool went_on = step->passed_before > chosen->passed_before;
      if (went_on || (!has(chosen, std::not_fn(is_guess)) && !has(step.get(), is_worth_rerun)))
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
      if (each->role == Role::wrapper || each->role == Role::summary)
        gave_up[each->epoch] = std::max(gave_up[each->epoch], each->last_line);
      if (each->rule->block == Block::ninja) with_headings.insert(each->epoch);
    }
    const Events summaries = all_of(events, is_test_summary);
    const Events confirmed = all_of(events, [&](const Event& each) {
      if (!is_cause(each)) return false;
      if (each.rule->block == Block::report && !each.certain) return !summaries.empty();
      return is_error(each) && (each.certain || (gave_up[each.epoch] > each.line &&
                                                 !with_headings.contains(each.epoch)));
    });
    return without_probes(confirmed, events);
  }

  // A build script tries the compiler out, and goes on whatever that says. So an error is a probe's
  // if other work began, and failed, before any build tool gave up. A parallel make does go on, but
  // it names what failed.
  static Events without_probes(const Events& confirmed, const Events& events) {
    if (confirmed.empty()) return {};
    const Event* stop = first_of(events, [&](const Event& each) {
      return each.role >= Role::wrapper && is_consequence(each.role) &&
             each.line > confirmed.front()->line;
    });
    const Events later = all_of(events, [&](const Event& each) {
      return is_cause(each) && (each.role == Role::error || each.uncaught) &&
             !each.meaning->aftermath && !each.tidying &&
             (stop == nullptr || each.line < stop->line);
    });
    if (later.empty()) return confirmed;
    const Events targets = all_of(events, [](const Event& each) {
      return each.role == Role::wrapper && !each.target.empty();
    });
    const auto is_named = [&](const Event& error) {
      const std::string file = source_of(error);
      return first_of(targets, [&](const Event& each) {
               return contains(each.target, file.substr(0, file.rfind('.') + 1));
             }) != nullptr;
    };
    const Event& last = *later.back();
    if (!targets.empty() && !is_named(last)) return confirmed;
    return all_of(confirmed, [&](const Event& each) {
      return each.certain || each.work >= last.work || contains(source_of(each), ".h") ||
             is_named(each);
    });
  }

  static Failure refined(const Event& event, const Events& events) {
    const bool is_report = event.rule->block == Block::report;
    const std::string test = event.role == Role::test_failed ? test_key(event.test) : "";
    const Events inner =
        !event.vague && !is_report ? Events() : all_of(events, [&](const Event& each) {
          const bool in_block =
              event.block != 0 && each.block == event.block && each.line >= event.line;
          return &each != &event && is_cause(each) && each.role != Role::test_failed &&
                 (!is_guess(each) || event.rule->block == Block::ninja) &&
                 (!is_last_output(each) || !is_report) &&
                 (in_block ||
                  (!test.empty() && each.role != Role::weak && test_key(each.test) == test));
        });
    const Event* best = most_telling(inner);
    if (best != nullptr && is_report && best->vague) best = nullptr;
    const Event* telling = first_of(inner, [](const Event& each) {
      return each.heading && each.rule->kind == Class::environment;
    });
    const Event* shown = best != nullptr ? best : &event;
    if (const Event* origin = origin_of(*shown, events)) {
      // A tool that only passes a failure on does not know whose it is.
      const bool inside = origin->line > event.line ||
                          (!event.test.empty() && origin->line + kSameAccount >= event.line);
      if (!inside) return {origin, nullptr, origin->target};
      shown = origin;
    }
    if (shown == &event) return {&event, nullptr, event.target};
    return {shown, telling != nullptr ? telling : &event, event.target};
  }

  static void put_in_order(std::vector<Failure>& failures, const Events& events) {
    const auto is_bare_mark = [](const Failure& each) {
      return each.event->rule->block == Block::report && !each.event->certain;
    };
    // A rerun that mends one test's download leaves the other tests failed.
    std::ranges::stable_partition(failures, [](const Failure& each) {
      return each.event->test.empty() || each.event->meaning->kind != Class::infrastructure;
    });
    // Some runners mark a failed test as they go, and give its report at the end.
    std::ranges::stable_partition(failures, std::not_fn(is_bare_mark));
    std::ranges::stable_partition(failures, [&](const Failure& each) {
      const bool by_place = each.event->role == Role::weak && each.event->rule->id == "test-detail";
      return !is_bare_mark(each) && (!by_place || each.heading == nullptr || each.heading->certain);
    });
    if (failures.empty() || !is_bare_mark(failures.front())) return;
    const Event* mark = failures.front().event;
    // After the count, a line that only says FAILED is the script's own verdict.
    const auto follows = [&](const Event& each) {
      return is_test_summary(each) && each.line > mark->line;
    };
    if (first_of(events, follows) == nullptr) {
      failures.clear();
      return;
    }
    const Event* detail = first_of(events, [&](const Event& each) {
      return each.line > mark->line && each.test.empty() && each.rule->id == "assertion";
    });
    if (detail != nullptr) failures.front() = {detail, mark};
  }

  static void name_target(Failure& failure, const Events& events) {
    if (!failure.target.empty() || !failure.event->test.empty()) return;
    const Events named = all_of(events, [&](const Event& each) {
      return each.role == Role::wrapper && !each.target.empty() && !each.victim &&
             each.last_line >= failure.event->line && each.epoch == failure.event->epoch;
    });
    // In a parallel build the next one to fail may be another's.
    const std::string file = source_of(*failure.event);
    const Event* own = first_of(
        named, [&](const Event& each) { return each.target.find(file) != std::string::npos; });
    if (!named.empty()) failure.target = (own != nullptr ? own : named.front())->target;
  }

  std::vector<Failure> failures_in(const Events& events) const {
    std::vector<Failure> failures;
    std::set<std::string> seen;
    std::set<std::uint64_t> blocks;
    const Events confirmed = confirmed_in(events);
    for (const Event* each : confirmed | std::views::take(kMostLookedAt)) {
      if (failures.size() == kMostFailures ||
          (each->block != 0 && !blocks.insert(each->block).second))
        continue;
      const Failure failure = refined(*each, events);
      // One for each test, and for each source file or target.
      const std::string& test = failure.event->test;
      if (seen.insert(test.empty() ? failure.event->signature : test_key(test)).second)
        failures.push_back(failure);
    }
    put_in_order(failures, events);
    if (failures.empty()) {
      if (const Event* event = likeliest(events, trace_.lines))
        failures.push_back(refined(*event, events));
    }
    const Event* spoiler = first_of(events, [](const Event& each) {
      return each.rule->overrides && is_cause(each) && !each.tidying;
    });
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
