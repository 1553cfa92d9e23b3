// The part of the scanner that reads what takes several lines: blocks, messages under a heading,
// and exceptions.
#include <algorithm>
#include <utility>

#include "base/outside_text.h"
#include "base/text.h"
#include "commands/triage/scanner.h"

namespace gpuship::triage {
namespace {

constexpr unsigned kJoinedLines = 4;
constexpr std::uint64_t kReportLines = 40;
constexpr std::size_t kLongestMessageText = 600;

bool is_specific(const Rule* rule) {
  return rule != nullptr && (rule->role == Role::suspect || rule->role == Role::error);
}

bool starts_with_place(std::string_view text) {
  const std::string_view word = text.substr(0, text.find(' '));
  return word.size() > 2 && word.ends_with(':') &&
         (is_digit(word[word.size() - 2]) || word.ends_with("):"));
}

bool is_work(Form form) {
  return form == Form::progress || form == Form::command || form == Form::invocation;
}

}  // namespace

void Scanner::open_block(Block kind, const Line& line, std::string target) {
  // What a compiler test or a test prints may have blocks of its own.
  if (block_.kind != Block::none && block_.kind != kind && block_.kind != Block::message) return;
  if (block_.kind == Block::ninja) close_block();
  block_ = {kind,
            ++blocks_,
            line.number,
            line.indent,
            std::move(target),
            false,
            line.text.ends_with(':')};
}

void Scanner::close_block() {
  if (block_.kind == Block::ninja || block_.kind == Block::test)
    record_last_output(block_.kind == Block::test);
  if (block_.kind == Block::report) test_.clear();
  block_ = {};
}

void Scanner::follow_blocks(const Line& line, Form form) {
  const bool over =
      (block_.kind == Block::ninja &&
       (form == Form::progress || line.flagged || line.text.starts_with("ninja: "))) ||
      (block_.kind == Block::indented && form != Form::blank && line.indent <= block_.indent) ||
      (block_.kind == Block::message && form == Form::blank && line.number > block_.line + 1) ||
      (block_.kind == Block::report &&
       (form == Form::progress || form == Form::invocation ||
        (form == Form::command && line.indent == 0) || line.number > block_.line + kReportLines ||
        (form != Form::blank && line.indent < block_.indent && !block_.announces)));
  if (form == Form::blank) block_.announces = false;
  // Problem matchers flag a compiler's errors too.
  if (over && (!line.flagged || block_.kind != Block::ninja || contains(line.text, "exit code")))
    close_block();
}

// The first line under a heading.
bool Scanner::begin_message(const Line& line, const Rule* rule) {
  const bool own = is_specific(rule) && rule->names_class;
  if (own && rule->block != Block::none) return false;
  Event event = event_of(own ? *rule : *message_.heading, line);
  event.role =
      std::max(std::min(message_.heading->role, Role::error), std::min(event.role, Role::error));
  event.vague = rule != nullptr && (rule->role == Role::wrapper || (own && rule->vague));
  event.borrowed = !own;
  event.message_end = line.number;
  if (Event* first = recorder_.last()) {
    event.certain = first->certain;
    event.uncaught = first->uncaught;
    // A test framework's heading is the place.
    if (first->rule == message_.heading && starts_with_place(first->text))
      event.text = first->text + ' ' + event.text;
    first->forgiven = first->forgiven && event.forgiven;
  }
  message_.lines = 1;
  message_.line = line.number;
  recorder_.record(std::move(event));
  return true;
}

// A tool wraps its message, and a rule may need more than one line of it.
void Scanner::join_message(Event& first, const Line& line) {
  first.message_end = line.number;
  if (message_.lines++ >= kJoinedLines) return;
  if (!first.english.empty() || !line.english.empty())
    first.english = shortened(
        first.in_english() + ' ' + std::string(line.english.empty() ? line.text : line.english),
        kLongestMessageText);
  first.text = shortened(first.text + ' ' + without_credentials(line.text), kLongestMessageText);
  first.forgiven = first.forgiven && also_passed(line.text);
  if (!first.borrowed && first.role > Role::weak && first.rule->names_class) return;
  if (first.rule->vague && first.rule->role == Role::weak) first.vague = false;
  const Rule* rule = match(first.text);
  if (!is_specific(rule) || rule->block != Block::none || !rule->names_class) return;
  first.rule = rule;
  first.role = std::max(first.role, rule->role);
  first.vague = rule->vague;
  first.borrowed = false;
}

bool Scanner::take_message(const Line& line, Form form, const Rule* rule) {
  const bool indented = message_.heading->block == Block::indented;
  if (form == Form::blank && (message_.awaited || (indented && message_.unfinished))) return true;
  const bool aside = rule != nullptr && rule->role > Role::error && rule->role != Role::hint &&
                     (rule->role != Role::ignore || !message_.awaited);
  // A message may begin with a tool's failure, whose wording only its rule knows.
  const bool relays =
      indented && message_.lines == 0 && rule != nullptr && rule->role == Role::wrapper;
  Event* first = recorder_.last();
  if (form == Form::blank || is_work(form) || line.flagged || (aside && !relays) ||
      (indented && line.indent <= message_.indent) ||
      (message_.lines > 0 && (first == nullptr || first->line != message_.line))) {
    message_ = {};
    return false;
  }
  if (form == Form::quote || form == Form::backtrace) {
    if (message_.lines > 0) first->message_end = line.number;
    return false;
  }
  const bool awaited = std::exchange(message_.awaited, line.text.ends_with(':'));
  message_.unfinished = awaited && message_.lines > 0 && !line.text.ends_with('.');
  if (message_.lines == 0) return begin_message(line, rule);
  // It is a diagnostic of its own.
  if (is_specific(rule) && (rule->role == Role::error || rule->block != Block::none ||
                            (rule->names_class && message_.lines >= kJoinedLines)))
    return false;
  join_message(*first, line);
  return true;
}

// "E   AssertionError: ...", and the lines that go on with it.
bool Scanner::take_pytest_detail(const Line& line) {
  const bool goes_on = last_detail_ + 1 == line.number && last_detail_ > 0;
  if (!line.text.starts_with("E  ") && (line.text != "E" || !goes_on)) return false;
  last_detail_ = line.number;
  const std::string_view text = trim(line.text.substr(1));
  const Rule* rule = match(text);
  if (!goes_on) {
    open_block(Block::message, line, "");
    compared_ = rule != nullptr && rule->id == "comparison";
  }
  Event* last = goes_on ? recorder_.last() : nullptr;
  if (last != nullptr) last->message_end = line.number;
  if (rule != nullptr && rule->role == Role::hint) apply_hint(*rule, line);
  const bool telling =
      is_specific(rule) && rule->names_class && rule->block == Block::none && !compared_;
  const bool after_heading = last != nullptr && last->vague && !text.empty();
  if (goes_on && !telling && !after_heading) return true;
  Event event = event_of(telling ? *rule : rules_.named("test-detail"),
                         {line.number, line.text, line.indent, line.stage});
  event.role = Role::error;
  event.certain = true;
  event.message_end = line.number;
  event.vague = is_specific(rule) && rule->block == Block::message;
  recorder_.record(std::move(event));
  return true;
}

// The first line under a failed test's name says why, if it belongs to that name.
void Scanner::take_report_detail(const Line& line) {
  const Event* mark = recorder_.last();
  if (block_.kind != Block::report || mark == nullptr || mark->line != block_.line ||
      line.number > block_.line + kSameAccount ||
      (line.indent <= block_.indent && !block_.announces))
    return;
  Event event = event_of(rules_.named("test-detail"), line);
  event.role = Role::weak;
  const Event& kept = recorder_.record(std::move(event));
  if (line.text.ends_with(':'))
    message_ = {.heading = kept.rule, .line = line.number, .indent = line.indent, .lines = 1};
}

void Scanner::take_exception(const Line& line, const Rule* rule) {
  if (rule != nullptr && is_consequence(rule->role)) {
    apply(*rule, line);
    return;
  }
  apply_cause(is_specific(rule) ? *rule : rules_.named("exception"), line);
  recorder_.last()->uncaught = true;
}

// The source line under a diagnostic can tell whose header is missing.
void Scanner::take_quote(const Line& line) {
  const Event* last = recorder_.last();
  const Rule* rule = last != nullptr && last->line + 1 == line.number ? match(line.text) : nullptr;
  if (rule != nullptr && rule->role == Role::hint) apply_hint(*rule, line);
}

void Scanner::record_last_output(bool only_complaint) {
  const Rule& rule = rules_.named("last-output");
  std::optional<LastOutput::Telling> telling =
      last_output_.telling(rules_.named("complaint"), only_complaint ? kClosingLines : SIZE_MAX);
  if (!telling || (only_complaint && !telling->complains)) return;
  last_output_.restart();
  Event event = event_of(rule, {telling->line.line, telling->line.text});
  event.vague = !telling->complains;
  event.tidying = false;
  event.context = std::move(telling->context);
  recorder_.record(std::move(event));
}

}  // namespace gpuship::triage
