#include "commands/triage/scanner.h"

#include <algorithm>
#include <array>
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
// What a line means shows at its start or its end.
constexpr std::size_t kLongestMatched = 1200;

// What a script does between its programs, and when one has failed.
bool is_bookkeeping(std::string_view command) {
  constexpr std::array<std::string_view, 17> kBuiltins = {
      "echo", "printf", "exit", "return", "false", "true",     ":",     "set", "sleep",
      "[",    "[[",     "((",   "for",    "break", "continue", "local", "trap"};
  const std::string_view word = command.substr(0, command.find(' '));
  return std::ranges::count(kBuiltins, word) > 0 || (word == command && contains(word, "="));
}

// What a message tells the reader to type.
bool is_advice(const Line& line) {
  return line.indent > 0 && line.text.starts_with('$');
}

bool is_stack_frame(std::string_view text) {
  return text.starts_with("at ") || text.starts_with("File \"") || text.starts_with("frame #");
}

// Rust and Java list the errors of a chain from the outermost in.
bool names_inner_error(std::string_view text) {
  return text.starts_with("cause: ") || text.starts_with("Caused by:") || text.starts_with("├─▶") ||
         text.starts_with("╰─▶");
}

}  // namespace

void Scanner::begin_epoch() {
  ++epoch_;
  ++cluster_;
}

void Scanner::begin_step(std::uint64_t line) {
  if (step_ != nullptr) {
    // GitLab and Jenkins say that a step failed only when all are over.
    if (step_->end == Step::End::unknown) record_last_output(!steps_.step()->tidies_up);
    steps_.step()->own_end = step_->tidies_up ? step_->own_end : line;
    steps_.step()->own_work = step_->tidies_up ? step_->own_work : work_;
  }
  step_ = steps_.step();
  begin_epoch();
  ++work_;
  block_ = {};
  message_ = {};
  passages_ = {};
  sources_ = {};
  recorder_.end_context();
  first_warning_ = {};
  last_output_.restart();
  test_.clear();
  command_.clear();
  unfinished_ = exited_ = winding_up_ = false;
  tidying_until_ = 0;
}

const Rule* Scanner::match(std::string_view text) {
  return text.size() > kLongestMatched ? matcher_.match(shortened(text, kLongestMatched))
                                       : matcher_.match(text);
}

void Scanner::add(std::uint64_t number, std::string_view raw) {
  Line line = clean(number, raw, storage_);
  const bool own = steps_.take(line);
  if (steps_.step() != step_) begin_step(number);
  if (own) {
    if (steps_.repeats_command())
      forgive([&](const Event& event) { return event.text == line.text; });
    return;
  }
  const Passages::Place place = passages_.take(line);
  if (const std::uint64_t first = passages_.closed_command()) {
    forgive([&](const Event& event) { return event.line > first; });
    last_output_.restart();
    return;
  }
  const bool shown = place == Passages::Place::inside;
  Form form = shown ? Form::other : form_of(line.text);
  const Rule* rule = nullptr;
  if (!shown && (form == Form::other || line.flagged)) {
    rule = match(line.text);
    if (!matcher_.english().empty()) {
      line.english = english_ = matcher_.english();
      form = form_of(line.english);
    }
  }
  recorder_.see(line, form);
  warnings_.add(line, form);
  if (shown) {
    message_ = {};
    return;
  }
  if (form == Form::other && line.indent <= 2) sources_.take(line.text);
  follow_blocks(line, form);
  if (block_.ignored || take_stage(line) || take_pytest_detail(line) ||
      (message_.heading != nullptr && take_message(line, form, rule)))
    return;
  if (place == Passages::Place::exception) {
    take_exception(line, rule);
  } else if (form != Form::other && !line.flagged) {
    take_form(line, form);
  } else if (take_statistics(line.text)) {
    return;
  } else if (rule != nullptr) {
    apply(*rule, line);
  } else if (line.flagged && !line.text.empty()) {
    apply(rules_.named("flagged"), line);
  } else {
    take_plain(line);
  }
}

void Scanner::take_form(const Line& line, Form form) {
  if (form == Form::blank) {
    last_output_.end_paragraph();
  } else if (form == Form::quote) {
    take_quote(line);
  } else if (form == Form::warning && first_warning_.line == 0 && !also_passed(line.text)) {
    first_warning_.line = line.number;
    first_warning_.text = line.text;
  } else if (form == Form::command && block_.kind == Block::none && !is_advice(line) &&
             last_detail_ + 1 < line.number) {
    take_command(line);
  } else if (form == Form::progress || form == Form::invocation) {
    if (block_.kind == Block::none) ++work_;
    first_warning_.line = 0;
    winding_up_ = false;
    tidying_until_ = 0;
    last_output_.restart();
  }
}

void Scanner::take_command(const Line& line) {
  const std::string_view command = trim(line.text.substr(line.text.find(' ')));
  // All that shows of `|| true`.
  if (command == "true" && !exited_) {
    forgive([&](const Event& event) {
      return event.work == work_ && !event.tidying && tidying_until_ == 0;
    });
    last_output_.restart();
  }
  if (is_bookkeeping(command)) {
    // A test that fails ends a script in silence.
    if (command.starts_with('[') && !last_output_.has_lines()) last_output_.restart(line);
    return;
  }
  command_ = start_of(command, kLongestTitle);
  if (!unfinished_) begin_epoch();
  if (line.indent == 0) sources_ = {};
  test_.clear();
  const bool tidies = winding_up_ || tidies_up(command_.substr(0, command_.find(" --")));
  tidying_until_ = tidies && is_in_trouble() ? UINT64_MAX : 0;
  // A trap calls a function, and that runs more.
  winding_up_ = winding_up_ || (tidying_until_ > 0 && !contains(command, " "));
  if (tidying_until_ > 0) return;
  ++work_;
  first_warning_.line = 0;
  last_output_.restart(line);
}

// Whether the work in hand has shown a failure, after which the job can only be tidying up.
bool Scanner::is_in_trouble() {
  record_last_output(true);
  const Event* last = recorder_.last();
  return last != nullptr && last->work == work_ && !last->forgiven;
}

void Scanner::take_plain(const Line& line) {
  const std::string_view text = line.text;
  if (text.starts_with("During handling of") || text.starts_with("The above exception")) {
    if (Event* last = recorder_.last()) last->rethrown = true;
    plain_lines_ = 0;
    return;
  }
  if (is_stack_frame(text)) return;
  ++plain_lines_;
  if (std::ranges::none_of(text, is_letter) || line.number <= tidying_until_ || also_passed(text))
    return;
  take_report_detail(line);
  last_output_.add(line);
  if (line.indent > 0) return;
  last_heading_.line = line.number;
  last_heading_.text = text;
}

void Scanner::forgive(const std::function<bool(const Event&)>& which) {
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

Event Scanner::event_of(const Rule& rule, const Line& line) {
  if (std::exchange(plain_lines_, 0) > kClusterGap) ++cluster_;
  const auto title = stage_titles_.find(line.stage);
  if (line.stage != 0) troubled_stages_.insert(line.stage);
  // Before a rule takes a part of it.
  Event event{.rule = &rule,
              .role = rule.role,
              .line = line.number,
              .text = without_credentials(line.text),
              .english = without_credentials(line.english),
              .test = test_,
              .command = title != stage_titles_.end() ? title->second : command_,
              .package = sources_.building(),
              .step = step_,
              .epoch = epoch_,
              .successes = step_->successes,
              .cluster = cluster_,
              .work = work_,
              .block = block_.id,
              .stage = line.stage,
              .indent = line.indent,
              .vague = rule.vague,
              .victim = cancelled_,
              .forgiven = !is_consequence(rule.role) && also_passed(line.text),
              .tidying = line.number <= tidying_until_};
  event.target = rule.capture("target", event.in_english());
  if (event.target.empty()) event.target = block_.target;
  return event;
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
    apply_forgiveness(rule, line);
  } else if (rule.role == Role::clean_up) {
    if (block_.kind == Block::none && is_in_trouble())
      tidying_until_ = std::max(tidying_until_, line.number + kClusterGap);
  } else if (rule.role == Role::truncation && trace_.truncation.empty()) {
    trace_.truncation = "line " + std::to_string(line.number) + " says so";
    last_output_.restart();
  } else if (rule.role == Role::success && !unfinished_ && !exited_ && block_.kind == Block::none) {
    ++step_->successes;
    // Tests can pass and their report still object, as to their coverage.
    if (Event* last = recorder_.last(); rule.block == Block::above && last != nullptr &&
                                        last->rule->id == "finding" &&
                                        last->last_line + 1 == line.number)
      last->successes = step_->successes;
    test_.clear();
    last_output_.restart();
    trace_.ended_well = trace_.ended_well || (rule.overrides && !gave_up_);
    begin_epoch();
  }
}

void Scanner::apply_cause(const Rule& rule, const Line& line) {
  if (rule.block == Block::report && block_.kind == Block::report) close_block();
  // It may only be giving up over what was said before it.
  if (rule.vague || rule.id == "bare-error") record_last_output(true);
  const bool opens = rule.opens_block();
  if (opens) open_block(rule.block, line, rule.capture("target", without_credentials(line.text)));
  if (rule.block == Block::report && block_.kind == Block::report)
    test_ = rule.capture("test", without_credentials(line.text));
  const bool above = rule.block == Block::above && last_heading_.line > 0;
  Event event = event_of(rule, above ? Line{last_heading_.line, last_heading_.text} : line);
  if (line.flagged) event.role = std::max(event.role, Role::suspect);
  if (line.flagged || event.role == Role::error) trace_.ended_well = false;
  // What a program may survive, a compiler does not.
  if (rule.role == Role::suspect && contains(event.in_english(), ": fatal error: "))
    event.role = Role::error;
  event.heading = opens && rule.block != Block::report;
  event.vague = rule.vague || event.heading;
  // A summary of the job comes after its last command.
  if (rule.vague && event.heading) event.command.clear();
  event.certain = rule.role == Role::error && (rule.block != Block::none || rule.overrides);
  if (above) event.context = recorder_.recent().last(kHintReach);
  if (!event.forgiven) {
    unfinished_ = unfinished_ || rule.unfinished;
    last_output_.restart();
  }
  if (Event* outer = recorder_.last(); outer != nullptr && names_inner_error(line.text))
    outer->rethrown = true;
  expect_message(rule, line, recorder_.record(std::move(event)));
}

void Scanner::expect_message(const Rule& rule, const Line& line, const Event& kept) {
  if (rule.block == Block::indented || rule.block == Block::message) {
    message_ = {.heading = &rule, .indent = line.indent};
  } else if (kept.line == line.number && !rule.opens_block() &&
             (line.text.ends_with(':') || line.text.ends_with(','))) {
    message_ = {.heading = &rule, .line = kept.line, .indent = line.indent, .lines = 1};
  }
}

void Scanner::apply_consequence(const Rule& rule, const Line& line) {
  if (rule.id == "warnings-are-errors" && first_warning_.line > 0)
    recorder_.record(event_of(rules_.named("fatal-warning"),
                              {std::exchange(first_warning_.line, 0), first_warning_.text}));
  if (rule.role >= Role::summary && rule.role <= Role::exit && !exited_) record_last_output(false);
  last_output_.restart();
  if (rule.block == Block::test || (block_.kind == Block::report && rule.role > Role::banner))
    close_block();
  Event event = event_of(rule, line);
  event.test.clear();
  recorder_.record(std::move(event));
  if (rule.role == Role::cancel) cancelled_ = true;
  if (rule.role == Role::exit) {
    exited_ = true;
    recorder_.end_context();
  }
  // One log can hold several jobs.
  if (rule.id == "job-failed") gave_up_ = true;
  trace_.ended_well = false;
  if (rule.block == Block::test) test_.clear();
  if (rule.role == Role::wrapper && (rule.unfinished || block_.kind == Block::none))
    unfinished_ = rule.unfinished;
}

void Scanner::apply_test(const Rule& rule, const Line& line) {
  if (rule.block == Block::test || block_.kind == Block::report) close_block();
  last_output_.restart();
  if (rule.role == Role::test_passed) {
    if (recorder_.needs_passes()) recorder_.note_pass(rule.capture("test", line.text), line.number);
    test_.clear();
    return;
  }
  test_ = rule.capture("test", line.text);
  if (rule.role == Role::test_start) return;
  if (rule.block == Block::test || rule.block == Block::report) open_block(rule.block, line, "");
  Event event = event_of(rule, line);
  event.vague = event.certain = true;
  recorder_.record(std::move(event));
}

void Scanner::apply_forgiveness(const Rule& rule, const Line& line) {
  const Event* last = recorder_.last();
  forgive([&](const Event& event) {
    if (rule.block == Block::above)
      return &event == last && event.last_line + kHintReach >= line.number;
    const bool failed_test = event.certain && !event.test.empty();
    return event.epoch == epoch_ && event.last_line + kForgivenLines >= line.number &&
           !unfinished_ && !exited_ && !failed_test;
  });
  last_output_.restart();
}

void Scanner::apply_hint(const Rule& rule, const Line& line) {
  for (Event& event : std::views::reverse(trace_.events) | std::views::take(2)) {
    if (event.last_line + kHintReach >= line.number &&
        std::ranges::count(rule.applies_to, event.rule->id) > 0) {
      event.rule = &rule;
      event.role = std::max(event.role, Role::suspect);
    }
  }
}

void Scanner::finish() {
  if (!exited_) record_last_output(true);
  steps_.finish();
  warnings_.finish(trace_);
}

}  // namespace gpuship::triage
