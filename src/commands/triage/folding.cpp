#include "commands/triage/folding.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "base/outside_text.h"
#include "base/text.h"

namespace gpuship::triage {
namespace {

constexpr std::size_t kMostWarnings = 20'000;
constexpr std::size_t kLinesAfter = 4;
constexpr std::size_t kLongestMessage = 12;

// A template gives one line the same warning with other types in it.
std::size_t key_of(std::string_view text) {
  const std::size_t place = text.find(": warning");
  const bool has_line = place != std::string_view::npos && place > 0 &&
                        (is_digit(text[place - 1]) || text[place - 1] == ')');
  if (!has_line) return std::hash<std::string>()(signature_of(text));
  return std::hash<std::string_view>()(text.substr(0, place + 20));
}

bool extends_backtrace(Form form, const Quoted& last) {
  return last.folded > 0 && (form == Form::backtrace || form == Form::quote);
}

// A backtrace shows its first line, or the one that names the user's own code.
void fold_into(Quoted& quoted, const Line& line) {
  ++quoted.folded;
  if (line.text.ends_with("required from here")) quoted.text = abridged(line.text, kLongestQuoted);
}

void set(Quoted& quoted, const Line& line, Form form) {
  constexpr std::size_t kDeepestIndent = 24;
  quoted.line = line.number;
  quoted.folded = form == Form::backtrace ? 1 : 0;
  quoted.text.assign(std::min(line.indent, kDeepestIndent), ' ');
  quoted.text += line.text;
}

std::string without_folders(std::string text) {
  static const RE2 folders(
      R"((^|[\s'"`(])(?:[A-Za-z]:)?[\w.+@~-]*(?:[/\\]+[\w.+@~-]+)+([/\\][\w.+@~-]))", RE2::Latin1);
  RE2::GlobalReplace(&text, folders, R"(\1...\2)");
  return text.starts_with(".../") || text.starts_with("...\\") ? text.substr(4) : text;
}

}  // namespace

std::string start_of(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  // No credential goes on past a space, so the rest of a long line needs no look.
  return without_credentials(text.substr(0, text.find(' ', most))).substr(0, most);
}

std::string shortened(std::string_view whole_text, std::size_t most) {
  if (whole_text.size() <= most) return std::string(whole_text);
  std::string text = without_credentials(whole_text);
  if (text.size() <= most) return text;
  const auto whole = [&](std::size_t at) {
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U) --at;
    return at;
  };
  const std::size_t tail = most / 4;
  return text.substr(0, whole(most - tail - 5)) + " ... " + text.substr(whole(text.size() - tail));
}

std::string abridged(std::string_view whole_text, std::size_t most) {
  if (whole_text.size() <= most) return std::string(whole_text);
  std::string text = without_folders(without_credentials(whole_text));
  if (text.size() <= most) return text;
  static const RE2 severity(
      R"((?i)((?:fatal |\w*)error\b[ \w#-]{0,12}:|fatal *:|warning\b[ \w#-]{0,12}:|undefined reference|multiple definition))",
      RE2::Latin1);
  re2::StringPiece found;
  const std::size_t place = RE2::PartialMatch(text, severity, &found)
                                ? static_cast<std::size_t>(found.data() - text.data())
                                : 0;
  const bool fits_without = text.size() - place + 4 <= most;
  if (place <= most / 3 && !fits_without) return shortened(text, most);
  return "... " + shortened(std::string_view(text).substr(place), most - 4);
}

void WarningFolder::add(const Line& line, Form form) {
  if (form == Form::backtrace) {
    // clang's notes follow the warning, and gcc's "required from" precede it.
    ++(last_ != nullptr && contains(line.text, ": note") ? last_->backtrace_lines
                                                         : backtrace_before_);
  } else if (form == Form::warning) {
    ++count_;
    const std::size_t key = key_of(line.text);
    last_ = warnings_.size() < kMostWarnings || warnings_.contains(key) ? &warnings_[key] : nullptr;
    if (last_ == nullptr) return;
    if (last_->count++ == 0) *last_ = {line.number, shortened(line.text, 2 * kLongestQuoted), 1};
    last_->backtrace_lines += std::exchange(backtrace_before_, 0);
  } else if (form != Form::quote) {
    last_ = nullptr;
    backtrace_before_ = 0;
  }
}

void WarningFolder::finish(Trace& trace) {
  trace.warning_count = count_;
  for (auto& [key, warning] : warnings_) trace.warnings.push_back(std::move(warning));
  std::ranges::sort(trace.warnings, {}, [](const FoldedWarning& each) {
    return std::tuple(UINT64_MAX - each.count, each.line, std::string_view(each.text));
  });
}

void RecentLines::add(const Line& line, Form form) {
  if (form == Form::blank) return;
  Quoted* last = count_ > 0 ? &ring_.at((count_ - 1) % kKept) : nullptr;
  if (last != nullptr && extends_backtrace(form, *last)) {
    fold_into(*last, line);
  } else {
    // A progress bar draws over itself.
    set(last != nullptr && last->line == line.number ? *last : ring_.at(count_++ % kKept), line,
        form);
  }
}

std::vector<Quoted> RecentLines::last(std::size_t count) const {
  std::vector<Quoted> lines;
  for (std::size_t index = count_ - std::min({count, count_, kKept}); index < count_; ++index) {
    const Quoted& each = ring_.at(index % kKept);
    lines.push_back({each.line, abridged(each.text, kLongestQuoted), each.folded});
  }
  return lines;
}

bool RecentLines::append(const Line& line, Form form, Event& event) {
  std::vector<Quoted>& context = event.context;
  if (form == Form::blank || line.number <= event.line) return true;
  if (!context.empty() && extends_backtrace(form, context.back())) {
    fold_into(context.back(), line);
    return true;
  }
  const auto after =
      std::ranges::count_if(context, [&](const Quoted& each) { return each.line > event.line; });
  // A message goes on where it is indented, and an exception's up to a blank line.
  const bool adjacent = !context.empty() && line.number == context.back().line + 1;
  const bool goes_on = line.number == event.message_end + 1 ||
                       (adjacent && (event.uncaught || line.indent > event.indent));
  if (form == Form::progress || form == Form::command || form == Form::invocation ||
      std::cmp_greater_equal(after, goes_on ? kLongestMessage : kLinesAfter))
    return false;
  set(context.emplace_back(), line, form);
  context.back().text = abridged(context.back().text, kLongestQuoted);
  return true;
}

}  // namespace gpuship::triage
