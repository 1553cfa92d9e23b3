#include "commands/triage/likeliest.h"

#include <re2/re2.h>

#include <ranges>
#include <set>

#include "base/text.h"

namespace gpuship::triage {
namespace {

// Further from the failure than this, a line that might be a cause has probably been survived.
constexpr std::uint64_t kNearLines = 150;
// A tool needs no more to report a failure, and give up.
constexpr std::uint64_t kLongestAccount = 16;
// Each is held against the others, and in a flood the first are the cause.
constexpr std::size_t kMostWeighed = 200;

bool is_passing_trouble(const Event& event) {
  return event.meaning->kind == Class::infrastructure && event.role < Role::error;
}

bool is_firm(const Event& event) {
  return event.role == Role::error || event.uncaught;
}

// Whether `later` shows that the job got past a failure of the network or the machine.
bool outlives(const Event& later, const Event& trouble) {
  return later.line > trouble.last_line && stands_alone(later) && !later.tidying &&
         later.meaning->kind != Class::infrastructure &&
         (later.role > Role::weak ||
          later.line > std::max(trouble.last_line, trouble.message_end) + kSameAccount);
}

// A command's name only suggests that it tidies up, so its definite error needs a real one before
// it.
bool was_tidying_after(const Event& event, const Event& earlier) {
  return !earlier.tidying &&
         (earlier.role > Role::weak || !is_firm(event) || is_passing_trouble(event));
}

bool yields_to(const Event& event, const Event& other) {
  if (is_passing_trouble(event) && outlives(other, event)) return true;
  if (!stands_alone(other)) return false;
  if (other.line > event.line) {
    if (event.rethrown)
      return (event.meaning->kind <= Class::change || event.role == Role::weak) &&
             other.role >= std::min(event.role, Role::suspect);
    return event.borrowed && !other.borrowed && other.block == event.block &&
           other.role > Role::weak && other.meaning->names_class;
  }
  if (other.line == event.line || other.rethrown) return false;
  if (event.tidying) return was_tidying_after(event, other);
  if (event.meaning->aftermath) return other.role > Role::weak || event.role == Role::weak;
  // Whatever a job tries once it has failed, such as an upload, does not make it worth a rerun.
  return is_passing_trouble(event) && !is_passing_trouble(other) && !is_last_output(other) &&
         other.work == event.work &&
         event.line > std::max(other.last_line, other.message_end) + kSameAccount;
}

int weight_of(const Event& event) {
  if (is_guess(event)) return 0;
  if (event.role == Role::test_failed) return 1;
  if (event.vague) return event.heading ? 1 : 2;
  if (event.role == Role::weak)
    return event.meaning->aftermath || is_last_output(event) || event.rule->id == "test-detail" ? 3
                                                                                                : 4;
  if (event.certain && !event.test.empty()) return event.meaning->kind > Class::change ? 10 : 9;
  if (!event.meaning->names_class) return 5;
  if (event.uncaught) return 8;
  // What a machine lacks, a build can often do without.
  return is_firm(event) || event.meaning->kind == Class::change ? 7 : 6;
}

// Those of the last cluster before the job gave up that has one of that role or better.
Events last_cluster(const Events& causes, const Event* stop, std::uint64_t end, Role least) {
  const Events possible = all_of(causes, [&](const Event& each) {
    // A test runner counts its failures long after it has reported the first.
    const bool counted = stop != nullptr && stop->rule->block == Block::test &&
                         each.work == stop->work && each.borrowed;
    const bool near = each.last_line + kNearLines >= end || each.role == Role::error || counted ||
                      (stop != nullptr && each.cluster == stop->cluster);
    return each.role >= least && each.line < end && near;
  });
  if (possible.empty()) return {};
  const std::uint64_t cluster = std::ranges::max(possible, {}, &Event::last_line)->cluster;
  return all_of(causes, [&](const Event& each) {
    return each.cluster == cluster &&
           (each.line < end || (stop->role < Role::exit && each.role > Role::weak));
  });
}

// Without those that the job went on from: it began other work, and failed in that.
Events not_left_behind(const Events& causes, std::optional<std::uint64_t> last_work,
                       std::uint64_t end) {
  const Events before = all_of(causes, [&](const Event& each) { return each.line < end; });
  const auto own = std::ranges::find_if(std::views::reverse(before), [](const Event* each) {
    return stands_alone(*each) && !each->tidying && !is_last_output(*each);
  });
  const std::uint64_t work = own != before.rend() ? (*own)->work : 0;
  const Event* last = before.empty() ? nullptr : before.back();
  return all_of(causes, [&](const Event& each) {
    if (!is_passing_trouble(each)) return each.work >= work || is_firm(each);
    if (each.line >= end) return false;
    // Nothing but the account of that failure may come between it and the end.
    const bool accounted = last->cluster == each.cluster || last->meaning->aftermath;
    const bool ended_it =
        accounted &&
        end <= std::max(last->last_line, last->message_end) +
                   (last_work ? kLongestAccount : kClosingLines) &&
        last_work.value_or(last->work) <= each.work + (last->meaning->aftermath ? 1 : 0);
    return ended_it &&
           first_of(before, [&](const Event& later) { return outlives(later, each); }) == nullptr;
  });
}

// A script without `set -e` goes on from a download that failed, and then misses what was in it.
const Event* lost_download_before(const Event& event, const Events& events) {
  static const RE2 missing("(?i)No such file|not found|No module named|cannot find|could not find");
  if (!RE2::PartialMatch(event.in_english(), missing)) return nullptr;
  std::set<std::uint64_t> losses;
  for (const Event* each : events) {
    if (each->line < event.line &&
        (each->rule->id == "missing-file" || each->rule->id == "nothing-to-work-on"))
      losses.insert(each->line);
  }
  return first_of(events, [&](const Event& each) {
    if (each.meaning->id != "network") return false;
    const auto loss = losses.upper_bound(each.last_line);
    return loss != losses.end() && *loss <= each.last_line + (2 * kSameAccount);
  });
}

// The same for a package that could not be installed.
const Event* failed_install_before(const Event& event, const Events& events) {
  static const RE2 module("No module named '?(\\w+)");
  std::string name;
  if (!RE2::PartialMatch(event.text, module, &name)) return nullptr;
  return first_of(events, [&](const Event& each) {
    return each.line < event.line && contains(each.text, name) &&
           (each.rule->id == "missing-package" || each.rule->id == "no-versions");
  });
}

}  // namespace

const Event* most_telling(const Events& together) {
  const Events weighed(
      together.begin(),
      together.begin() + std::min<std::ptrdiff_t>(std::ssize(together), kMostWeighed));
  Events left = all_of(weighed, [&](const Event& each) {
    return first_of(weighed, [&](const Event& other) { return yields_to(each, other); }) == nullptr;
  });
  if (left.empty()) left = weighed;
  return left.empty() ? nullptr : *std::ranges::min_element(left, {}, [](const Event* each) {
    return std::pair(-weight_of(*each), each->line);
  });
}

const Event* origin_of(const Event& event, const Events& events) {
  if (const Event* download = lost_download_before(event, events)) return download;
  if (const Event* install = failed_install_before(event, events)) return install;
  if ((stands_alone(event) && !event.tidying) || is_consequence(event.role)) return nullptr;
  const bool of_test = !event.test.empty() || event.role == Role::test_failed;
  const Events earlier = all_of(events, [&](const Event& each) {
    if (each.line >= event.line || !is_cause(each) || !stands_alone(each) || each.tidying)
      return false;
    if (of_test)
      return event.vague && each.test.empty() && each.role == Role::suspect &&
             each.line + kSameAccount >= event.line;
    if (event.tidying) return each.work == event.work && was_tidying_after(event, each);
    const bool close = each.cluster == event.cluster && each.work == event.work;
    if (event.vague)
      return close && (each.role > Role::weak || !event.heading || !event.rule->vague);
    if (is_firm(each)) return each.last_line + kNearLines >= event.line;
    if (each.role == Role::weak) return false;
    if (is_passing_trouble(each)) return close || each.work + 1 == event.work;
    return close ||
           (each.meaning->kind == Class::change && each.last_line + kLongestAccount >= event.line);
  });
  if (earlier.empty()) return nullptr;
  const std::uint64_t cluster = earlier.back()->cluster;
  return most_telling(all_of(earlier, [&](const Event& each) { return each.cluster == cluster; }));
}

const Event* likeliest(const Events& events, std::uint64_t lines) {
  const Event* stop = first_of(events, [](const Event& each) {
    return each.role > Role::summary && is_consequence(each.role);
  });
  std::uint64_t end = lines + 1;
  std::optional<std::uint64_t> last_work;
  if (stop != nullptr) {
    const bool tidied = stop->step->tidies_up && !events.front()->step->tidies_up;
    end = tidied ? stop->step->own_end : stop->line;
    last_work = tidied ? stop->step->own_work : stop->work;
  }
  const Events causes = not_left_behind(
      all_of(events, [](const Event& each) { return is_cause(each) && !is_guess(each); }),
      last_work, end);
  const auto before = [&](Role least) {
    return most_telling(last_cluster(causes, stop, end, least));
  };
  const auto after = [&](Role least) {
    return first_of(causes, [&](const Event& each) {
      const bool fatal = each.uncaught && stands_alone(each) && each.meaning->names_class;
      return each.line > end && (each.role >= least || fatal) && !each.tidying &&
             !is_passing_trouble(each) && (stop->role == Role::wrapper || each.line < end + 4);
    });
  };
  if (stop != nullptr && (stop->role == Role::cancel || stop->rule->names_class)) {
    const Event* last = before(Role::suspect);
    return last != nullptr && last->cluster == stop->cluster ? last : stop;
  }
  // A tool may print its own failure before the output of what it ran.
  for (const Event* each :
       {before(Role::suspect), after(Role::error), before(Role::weak), after(Role::suspect)}) {
    if (each == nullptr) continue;
    // A loop of retries repeats it.
    return first_of(events, [&](const Event& same) {
      return &same == each || (is_passing_trouble(*each) && same.signature == each->signature);
    });
  }
  const Events guesses =
      all_of(events, [&](const Event& each) { return is_guess(each) && each.line < end; });
  if (!guesses.empty() && stop != nullptr) return guesses.back();
  return stop != nullptr
             ? stop
             : first_of(events, [](const Event& each) { return is_consequence(each.role); });
}

}  // namespace gpuship::triage
