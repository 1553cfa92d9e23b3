#include "commands/triage/passages.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace gpuship::triage {

bool Passages::take_hunk(const Line& line) {
  const std::string_view text = line.text;
  if (std::exchange(after_old_name_, text.starts_with("--- ")) && text.starts_with("+++ "))
    return true;
  if (text.starts_with("@@ -")) {
    static const RE2 header(R"(^@@ -\d+,(\d{1,6}) \+\d+,(\d{1,6}) @@)");
    int before = 1;
    int after = 1;
    RE2::PartialMatch(text, header, &before, &after);
    hunk_lines_ = before + after;
    indent_ = line.indent;
    return true;
  }
  if (hunk_lines_ <= 0) return false;
  const bool shared = text.empty() || line.indent > indent_;
  if (!shared && !contains("+-\\", text.substr(0, 1))) {
    hunk_lines_ = 0;
    return false;
  }
  if (!text.starts_with('\\')) hunk_lines_ -= shared ? 2 : 1;
  return true;
}

Passages::Place Passages::take_traceback(const Line& line) {
  const std::string_view text = line.text;
  if (text.ends_with("Traceback (most recent call last):")) {
    in_traceback_ = true;
    after_frame_ = false;
    indent_ = line.indent;
    return Place::inside;
  }
  const bool frame = text.starts_with("File \"");
  if (!in_traceback_ || text.empty()) {
    // A dump of stacks has frames, and no exception.
    const bool source =
        std::exchange(after_frame_, frame && line.indent > 0) && line.indent > indent_;
    if (frame) indent_ = line.indent;
    return source ? Place::inside : Place::outside;
  }
  const bool source =
      std::exchange(after_frame_, frame) || text.starts_with('^') || text.starts_with('~');
  static const RE2 name(R"(^(\w+\.)*[A-Za-z_]\w*(: |:?$))", RE2::Latin1);
  if (!frame && line.indent <= indent_ + 1 && RE2::PartialMatch(text, name)) {
    in_traceback_ = false;
    return Place::exception;
  }
  // Another process may print in between, and its lines count.
  in_traceback_ = frame || source || line.indent > indent_;
  return frame || (in_traceback_ && line.indent > indent_) ? Place::inside : Place::outside;
}

// The shell puts an argument of several lines in single quotes.
void Passages::follow_quotes(const Line& line) {
  constexpr std::uint64_t kLongestCommand = 100;
  closed_command_ = 0;
  if (open_command_ + kLongestCommand < line.number) open_command_ = 0;
  const bool traced = line.text.starts_with("+ ");
  if (open_command_ == 0 && !traced) return;
  const bool odd = std::ranges::count(replace_all(line.text, "\\'", ""), '\'') % 2 == 1;
  if (traced) {
    open_command_ =
        odd && (contains(line.text, " '") || contains(line.text, "='")) ? line.number : 0;
  } else if (odd) {
    // A linker quotes as `this', and prose has apostrophes.
    if (line.text.ends_with('\'') && !contains(line.text, "`")) closed_command_ = open_command_;
    open_command_ = 0;
  }
}

[[gnu::flatten]] Passages::Place Passages::take(const Line& line) {
  if (line.flagged) *this = {};
  if (take_hunk(line)) return Place::inside;
  follow_quotes(line);
  const bool goes_on = line.text.ends_with(" \\") || line.text.ends_with(";\\");
  // Source that a compiler quotes can end so too, and the next diagnostic is no part of it.
  const bool continued =
      std::exchange(continued_, goes_on) && line.indent > 0 && !contains(line.text, ": error");
  if (continued || (goes_on && !line.flagged && !contains(line.text, ": error")))
    return Place::inside;
  return take_traceback(line);
}

}  // namespace gpuship::triage
