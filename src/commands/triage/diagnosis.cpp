#include "commands/triage/diagnosis.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/source_text.h"
#include "base/text.h"
#include "formats/object/demangle.h"

namespace gpuship::triage {
namespace {

std::string key_of(const Failure& failure) {
  const Event& event = *failure.event;
  // Any build stops with the same words, and that makes no two failures alike.
  if (is_consequence(event.role)) return "";
  return event.test.empty() ? event.signature : test_key(event.test);
}

std::string with_values(const std::string& text, const Event& event) {
  const std::string value = event.meaning->capture("value", event.in_english());
  return replace_all(replace_all(text, "{value}", value.empty() ? "..." : shell_word(value)),
                     "{symbol}", value.empty() ? "a symbol" : object::demangle(value));
}

void classify(Diagnosis& diagnosis, const Failure& failure) {
  const Event& event = *failure.event;
  const Event* heading = failure.heading;
  // A compiler that fails CMake's own test is not the change's doing, and a failed test is.
  const Rule& own = *event.meaning;
  const bool by_heading =
      heading != nullptr && heading->meaning->names_class && own.role != Role::hint &&
      (!own.names_class ||
       (own.kind == Class::change && heading->meaning->kind == Class::environment));
  const Event& judged = by_heading ? *heading : event;
  diagnosis.kind = judged.meaning->kind;
  diagnosis.because = with_values(judged.meaning->because, judged);
  diagnosis.next = with_values(judged.meaning->next, judged);
  if (diagnosis.because.empty()) diagnosis.because = event.rule->because;
  if (!event.package.empty() && diagnosis.kind <= Class::change && !is_consequence(event.role)) {
    diagnosis.kind = Class::environment;
    diagnosis.because = fmt::format(
        "{} is built from its published source, and that fails on this machine", event.package);
    diagnosis.next =
        "Use a version of it that has a wheel for this Python and platform, or install what its "
        "build needs.";
  }
  if (failure.passed_later) {
    diagnosis.kind = Class::flaky;
    diagnosis.because = "the same test passed later in this log";
    diagnosis.next = "Rerun it, and report the test as flaky.";
  }
  const bool bare = is_consequence(event.role) ||
                    (event.vague && !event.target.empty() && event.rule->kind == Class::unknown);
  if (bare && event.rule->because.empty()) {
    const bool cut = !diagnosis.truncation.empty();
    diagnosis.because = cut ? "the diagnostic was cut off; the log shows only that something failed"
                            : "the log shows that something failed, and no diagnostic";
    diagnosis.next = cut ? "Get the whole log" : "Run it again with more output";
    diagnosis.next += failure.target.empty() ? "." : ", or build that one target by itself.";
  }
  if (diagnosis.because.empty()) diagnosis.because = "no rule knows whose problem this line is";
  if (diagnosis.next.empty()) diagnosis.next = "Read the lines around it.";
  diagnosis.retry = diagnosis.kind == Class::infrastructure || diagnosis.kind == Class::flaky;
}

// What is new comes first.
void compare_with_base(Diagnosis& diagnosis, const std::set<std::string>& on_base) {
  std::vector<Failure>& failures = diagnosis.choice.failures;
  const auto is_old = [&](const Failure& each) {
    return !key_of(each).empty() && on_base.contains(key_of(each));
  };
  std::ranges::stable_partition(failures, std::not_fn(is_old));
  for (const Failure& each : failures) diagnosis.on_base.push_back(is_old(each));
}

void blame_base(Diagnosis& diagnosis) {
  if (diagnosis.kind > Class::change) {
    diagnosis.because += ", and the base branch fails the same way";
    return;
  }
  diagnosis.kind = Class::environment;
  diagnosis.because = "the base branch fails the same way, so this change did not cause it";
  diagnosis.next = "Fix the base branch, or rebase once it is fixed.";
}

// Empty if nothing says that it is one attempt of several.
std::string job_of(const Trace& trace) {
  if (!trace.job.empty()) return trace.job;
  static const RE2 attempt("(?i)(attempt|retry|rerun|try)[-_ .#/]?[0-9]+");
  std::string path = trace.path;
  return RE2::GlobalReplace(&path, attempt, "#") > 0 ? path : "";
}

void compare_attempts(Diagnosis& diagnosis, const std::vector<const Diagnosis*>& others) {
  const Failure* cause = diagnosis.cause();
  if (cause == nullptr || others.empty() || cause->passed_later) return;
  const std::string key = key_of(*cause);
  const auto gets_past = [&](const Diagnosis* other) {
    const bool passed =
        other->cause() == nullptr && other->trace->truncation.empty() && other->trace->lines > 0;
    return passed || (!cause->event->test.empty() &&
                      other->trace->passed_tests.contains(std::hash<std::string>()(key)));
  };
  const auto fails_alike = [&](const Diagnosis* other) {
    return !key.empty() && std::ranges::count(other->choice.failures, key, key_of) > 0;
  };
  if (const auto past = std::ranges::find_if(others, gets_past); past != others.end()) {
    diagnosis.history = History::flaky;
    // What a person had to mend or approve in between is not flaky.
    if (diagnosis.kind != Class::unknown &&
        (cause->event->test.empty() || diagnosis.kind == Class::infrastructure))
      return;
    diagnosis.kind = Class::flaky;
    diagnosis.because = fmt::format("it passed in another attempt, {}", (*past)->trace->path);
    diagnosis.next = "Rerun it, and report it as flaky.";
    diagnosis.retry = true;
  } else if (std::ranges::all_of(others, fails_alike)) {
    diagnosis.history = History::persistent;
    diagnosis.because += fmt::format("; all {} attempts failed this way", others.size() + 1);
    diagnosis.retry = false;
  } else {
    diagnosis.history = History::varying;
  }
}

void find_culprit(Diagnosis& diagnosis, const std::vector<Diagnosis>& all) {
  const auto is_cancelled = [](const Diagnosis& each) {
    return each.cause() != nullptr && each.cause()->event->role == Role::cancel;
  };
  const auto culprit = std::ranges::find_if(all, [&](const Diagnosis& other) {
    return other.cause() != nullptr && !is_cancelled(other) && !other.cause()->passed_later &&
           other.history == History::unknown;
  });
  if (!is_cancelled(diagnosis) || culprit == all.end()) return;
  diagnosis.victim_of = culprit->trace->path;
  diagnosis.because =
      fmt::format("it was cancelled, probably because {} failed", diagnosis.victim_of);
  diagnosis.next = "Look at that job.";
  diagnosis.retry = culprit->retry;
}

}  // namespace

std::vector<Diagnosis> diagnose(const std::vector<Trace>& traces, const std::vector<Trace>& base,
                                bool attempts) {
  std::set<std::string> on_base;
  for (const Trace& trace : base) {
    for (const Failure& failure : choose(trace).failures) on_base.insert(key_of(failure));
  }
  std::vector<Diagnosis> all;
  std::vector<std::string> jobs;
  for (const Trace& trace : traces) {
    jobs.push_back(attempts ? "one" : job_of(trace));
    Diagnosis& diagnosis = all.emplace_back(
        Diagnosis{.trace = &trace, .choice = choose(trace), .truncation = trace.truncation});
    if (!base.empty()) compare_with_base(diagnosis, on_base);
    const Failure* cause = diagnosis.cause();
    if (cause == nullptr) {
      diagnosis.because = trace.lines == 0 ? "the log is empty" : "no line of it shows a failure";
      continue;
    }
    classify(diagnosis, *cause);
    if (!base.empty() && diagnosis.on_base.front()) blame_base(diagnosis);
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    std::vector<const Diagnosis*> others;
    for (std::size_t other = 0; other < all.size(); ++other) {
      if (other != index && !jobs[index].empty() && jobs[other] == jobs[index])
        others.push_back(&all[other]);
    }
    compare_attempts(all[index], others);
  }
  for (Diagnosis& diagnosis : all) find_culprit(diagnosis, all);
  return all;
}

}  // namespace gpuship::triage
