#include "commands/triage/scanner.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/outside_text.h"
#include "base/text.h"

namespace gpuship::triage {
namespace {

constexpr std::uint64_t kClusterGap = 8;
constexpr std::uint64_t kHintReach = 12;
constexpr std::size_t kForgivenEvents = 200;
constexpr std::uint64_t kForgivenLines = 40;
constexpr unsigned kMessageLines = 4;
constexpr std::size_t kLongestKept = 600;
// What a line means shows at its start or its end.
constexpr std::size_t kLongestMatched = 1200;

bool can_be_cause(const Rule* rule) {
  return rule != nullptr && rule->role <= Role::error;
}

// A compiler's or a linker's, which names every word that a rule may look for.
bool is_command_line(std::string_view text) {
  if (text.size() < 200 || contains(text.substr(0, 400), ": ")) return false;
  return std::ranges::count(text.substr(0, 400), '-') >= 8 && contains(text, " -");
}

}  // namespace

void Scanner::begin_epoch() {
  ++epoch_;
  ++cluster_;
}

void Scanner::add(std::uint64_t number, std::string_view raw) {
  Line line = clean(number, raw, storage_);
  const bool own = steps_.take(line);
  if (steps_.step().get() != std::exchange(step_, steps_.step().get())) {
    begin_epoch();
    block_ = {};
    message_ = {};
    last_output_ = {};
    test_.clear();
    command_.clear();
    unfinished_ = exited_ = false;
  }
  if (own) return;
  const Form form = form_of(line.text);
  recorder_.see(line, form);
  warnings_.add(line, form);
  follow_blocks(line, form);
  if (block_.ignored || take_stage(line) || (message_.heading != nullptr && take_message(line)))
    return;
  if (form == Form::command && block_.kind == Block::none && last_detail_ + 1 < number) {
    if (!contains(line.text, "+ echo "))
      command_ = trim(start_of(line.text.substr(line.text.find(' ')), kLongestTitle));
    if (!unfinished_) begin_epoch();
  }
  if (form == Form::quote) take_quote(line);
  if (take_pytest_detail(line) || (form != Form::other && !line.flagged) ||
      take_statistics(line.text) || is_command_line(line.text))
    return;
  const Rule* rule = line.text.size() > kLongestMatched
                         ? matcher_.match(shortened(line.text, kLongestMatched))
                         : matcher_.match(line.text);
  if (rule == nullptr && line.flagged && !line.text.empty()) rule = &rules_.named("flagged");
  if (rule != nullptr) {
    apply(*rule, line);
  } else {
    take_plain(line);
  }
}

void Scanner::take_plain(const Line& line) {
  const std::string_view text = line.text;
  if (text.starts_with("Traceback (most")) in_traceback_ = true;
  const bool chained =
      text.starts_with("During handling of") || text.starts_with("The above exception");
  if (!in_traceback_ && !chained && !text.starts_with("at ")) ++plain_lines_;
  if (std::ranges::none_of(text, is_letter)) return;
  last_output_.line = line.number;
  if (text.size() <= kLongestKept) {
    last_output_.text = text;
  } else {
    last_output_.text = start_of(text, kLongestKept);
  }
  if (line.indent == 0) last_heading_ = last_output_;
}

void Scanner::follow_blocks(const Line& line, Form form) {
  const bool over =
      (block_.kind == Block::ninja &&
       (form == Form::progress || line.flagged || line.text.starts_with("ninja: "))) ||
      (block_.kind == Block::indented && form != Form::blank && line.indent <= block_.indent) ||
      (block_.kind == Block::message && form == Form::blank && line.number > block_.line + 1);
  // Problem matchers flag a compiler's errors too.
  if (over && (!line.flagged || block_.kind != Block::ninja || contains(line.text, "exit code")))
    block_ = {};
}

void Scanner::open_block(Block kind, const Line& line, std::string target) {
  // What a compiler test or a test prints may have blocks of its own.
  if (block_.kind != Block::none && block_.kind != kind && block_.kind != Block::message) return;
  block_ = {kind, ++blocks_, line.number, line.indent, std::move(target)};
}

void Scanner::forgive(const auto& which) {
  for (Event& event : std::views::reverse(trace_.events) | std::views::take(kForgivenEvents))
    event.forgiven = event.forgiven || which(event);
}

bool Scanner::take_stage(const Line& line) {
  if (line.stage == 0) return false;
  if (line.text.starts_with('[') && contains(line.text, "] RUN ")) {
    stage_titles_[line.stage] =
        start_of(line.text.substr(line.text.find("] RUN ") + 2), kLongestTitle);
    return true;
  }
  if (!line.text.starts_with("DONE ")) return false;
  if (troubled_stages_.erase(line.stage) > 0)
    forgive([&](const Event& event) { return event.stage == line.stage; });
  return true;
}

bool Scanner::take_statistics(std::string_view text) {
  const bool failures = strip_prefix(text, "Compilation failures  ");
  if (!failures && !strip_prefix(text, "Cache errors  ")) return false;
  const std::uint64_t count = parse_number(trim(text)).value_or(0);
  CacheStatistics statistics = trace_.sccache.value_or(CacheStatistics());
  std::uint64_t& known = failures ? statistics.compile_failures : statistics.cache_errors;
  known = std::max(known, count);
  trace_.sccache = statistics;
  return true;
}

// A tool wraps its message, and a rule may need more than one line of it.
bool Scanner::take_message(const Line& line) {
  Event* first = recorder_.last();
  if (line.text.empty() && message_.lines == 0) return true;
  if (line.text.empty() || block_.kind == Block::none || message_.lines == kMessageLines) {
    message_ = {};
    return false;
  }
  const Rule* rule = matcher_.match(line.text);
  if (rule != nullptr && rule->role > Role::error && rule->role != Role::ignore &&
      rule->role != Role::hint) {
    message_ = {};
    return false;
  }
  if (message_.lines++ == 0) {
    const bool own = can_be_cause(rule) && rule->role != Role::weak;
    Event event = event_of(own ? *rule : *message_.heading, line);
    event.role = std::max(std::min(message_.heading->role, Role::error),
                          event.role > Role::error ? Role::error : event.role);
    event.vague = !own || rule->vague;
    event.certain = event.certain || (first != nullptr && first->certain);
    message_.line = recorder_.record(std::move(event)).line;
    return true;
  }
  if (first == nullptr || first->line != message_.line ||
      (can_be_cause(rule) && rule->role == Role::error))
    return false;
  first->text = shortened(first->text + ' ' + std::string(line.text), kLongestKept);
  rule = first->vague ? matcher_.match(first->text) : nullptr;
  if (can_be_cause(rule) && rule->role != Role::weak && rule->block == Block::none) {
    first->rule = rule;
    first->vague = rule->vague;
  }
  return true;
}

// "E   AssertionError: ...", and the lines that go on with it.
bool Scanner::take_pytest_detail(const Line& line) {
  if (!line.text.starts_with("E  ") && (line.text != "E" || last_detail_ + 1 != line.number))
    return false;
  const bool first = std::exchange(last_detail_, line.number) + 1 != line.number;
  const Rule* rule = matcher_.match(trim(line.text.substr(1)));
  if (first) open_block(Block::message, line, "");
  if (rule != nullptr && rule->role == Role::hint) apply_hint(*rule, line);
  const bool telling =
      can_be_cause(rule) && rule->role != Role::weak && rule->kind != Class::unknown;
  if (!first && !telling) return true;
  Event event = event_of(telling ? *rule : rules_.named("test-detail"), line);
  event.role = Role::error;
  event.certain = true;
  event.vague = false;
  recorder_.record(std::move(event));
  return true;
}

// The source line under a diagnostic can tell whose header is missing.
void Scanner::take_quote(const Line& line) {
  const Event* last = recorder_.last();
  const Rule* rule =
      last != nullptr && last->line + 1 == line.number ? matcher_.match(line.text) : nullptr;
  if (rule != nullptr && rule->role == Role::hint) apply_hint(*rule, line);
}

Event Scanner::event_of(const Rule& rule, const Line& line) {
  if (std::exchange(plain_lines_, 0) > kClusterGap) ++cluster_;
  in_traceback_ = false;
  const auto title = stage_titles_.find(line.stage);
  if (line.stage != 0) troubled_stages_.insert(line.stage);
  // Before a rule takes a part of it.
  std::string text = without_credentials(line.text);
  std::string target = rule.capture("target", text);
  return {.rule = &rule,
          .role = rule.role,
          .line = line.number,
          .text = std::move(text),
          .test = test_,
          .target = target.empty() ? block_.target : std::move(target),
          .command = title != stage_titles_.end() ? title->second : command_,
          .step = steps_.step(),
          .epoch = epoch_,
          .successes = steps_.step()->successes,
          .cluster = cluster_,
          .block = block_.id,
          .stage = line.stage,
          .vague = rule.vague,
          .victim = cancelled_};
}

void Scanner::apply(const Rule& rule, const Line& line) {
  if (rule.role <= Role::error) {
    apply_cause(rule, line);
  } else if (is_consequence(rule.role)) {
    apply_consequence(rule, line);
  } else if (rule.role >= Role::test_start) {
    apply_test(rule, line);
  } else if (rule.role == Role::hint) {
    apply_hint(rule, line);
  } else if (rule.role == Role::ignore && rule.block != Block::none && block_.kind == Block::none) {
    open_block(rule.block, line, "");
    block_.ignored = true;
  } else if (rule.role == Role::forgiven) {
    forgive([&](const Event& event) {
      return event.epoch == epoch_ && event.last_line + kForgivenLines >= line.number &&
             !unfinished_;
    });
  } else if (rule.role == Role::truncation && trace_.truncation.empty()) {
    trace_.truncation = "line " + std::to_string(line.number) + " says so";
  } else if (rule.role == Role::success && !unfinished_ && !exited_ && block_.kind == Block::none) {
    ++steps_.step()->successes;
    test_.clear();
    trace_.ended_well = trace_.ended_well || rule.overrides;
    begin_epoch();
  }
}

void Scanner::apply_cause(const Rule& rule, const Line& line) {
  if (rule.block != Block::none && rule.block != Block::above)
    open_block(rule.block, line, rule.capture("target", without_credentials(line.text)));
  const bool above = rule.block == Block::above && last_heading_.line > 0;
  Event event = event_of(rule, above ? Line{last_heading_.line, last_heading_.text} : line);
  if (line.flagged) event.role = std::max(event.role, Role::suspect);
  // What a program may survive, a compiler does not.
  if (rule.role == Role::suspect && contains(line.text, ": fatal error: "))
    event.role = Role::error;
  event.heading = rule.block != Block::none && !above;
  event.vague = rule.vague || event.heading;
  // A summary of the job comes after its last command.
  if (rule.vague && event.heading) event.command.clear();
  event.certain = rule.role == Role::error && (rule.block != Block::none || rule.overrides);
  unfinished_ = unfinished_ || rule.unfinished;
  Event& kept = recorder_.record(std::move(event));
  if (above) kept.context = recorder_.recent().last(kHintReach);
  if (rule.block == Block::indented || rule.block == Block::message) message_ = {&rule};
}

void Scanner::apply_consequence(const Rule& rule, const Line& line) {
  if (rule.role == Role::exit && last_output_.line > 0 && !exited_) {
    Event last = event_of(rules_.named("last-output"), {last_output_.line, last_output_.text});
    if (trace_.events.empty() || trace_.events.back().line < last.line)
      recorder_.record(std::move(last));
  }
  Event event = event_of(rule, line);
  event.test.clear();
  recorder_.record(std::move(event));
  if (rule.role == Role::cancel) cancelled_ = true;
  if (rule.role == Role::exit) exited_ = true;
  if (rule.role == Role::wrapper && (rule.unfinished || block_.kind == Block::none))
    unfinished_ = rule.unfinished;
  if (rule.block == Block::test) block_ = {};
}

void Scanner::apply_test(const Rule& rule, const Line& line) {
  if (rule.block == Block::test) block_ = {};
  if (rule.role == Role::test_passed) {
    if (recorder_.needs_passes()) recorder_.note_pass(rule.capture("test", line.text), line.number);
    test_.clear();
    return;
  }
  test_ = rule.capture("test", line.text);
  if (rule.role == Role::test_start) return;
  if (rule.block == Block::test) open_block(Block::test, line, "");
  Event event = event_of(rule, line);
  event.vague = event.certain = true;
  recorder_.record(std::move(event));
}

void Scanner::apply_hint(const Rule& rule, const Line& line) {
  for (Event& event : std::views::reverse(trace_.events) | std::views::take(2)) {
    if (event.last_line + kHintReach >= line.number &&
        std::ranges::count(rule.applies_to, event.rule->id) > 0)
      event.rule = &rule;
  }
}

void Scanner::finish() {
  steps_.finish();
  warnings_.finish(trace_);
}

}  // namespace gpuship::triage
