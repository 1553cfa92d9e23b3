#include "commands/triage/lines.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace gpuship::triage {
namespace {

constexpr std::size_t kHead = 3000;
constexpr std::size_t kTail = 1000;
constexpr std::string_view kCut = " [...] ";

}  // namespace

void LineCutter::add(std::string_view text) {
  if (!std::exchange(started_, true)) only_returns_ = !contains(text, "\n") && contains(text, "\r");
  while (!text.empty()) {
    const std::size_t end = text.find('\n');
    only_returns_ = only_returns_ && end == std::string_view::npos;
    add_line(text.substr(0, end), end != std::string_view::npos);
    text.remove_prefix(std::min(text.size(), std::min(end, text.size()) + 1));
  }
}

void LineCutter::add_line(std::string_view text, bool ended) {
  for (std::size_t end = text.find('\r'); end != std::string_view::npos; end = text.find('\r')) {
    if (end > 0 || !held_.empty() || only_returns_) emit(text.substr(0, end));
    if (only_returns_) {
      ++number_;
      line_has_piece_ = false;
    }
    text.remove_prefix(end + 1);
  }
  if (!ended) {
    hold(text);
    return;
  }
  if (!text.empty() || !held_.empty() || !line_has_piece_) emit(text);
  ++number_;
  line_has_piece_ = false;
}

void LineCutter::hold(std::string_view text) {
  held_ += text;
  if (held_.size() > kHead + kCut.size() + kTail)
    held_.replace(kHead, held_.size() - kHead - kTail, kCut);
}

void LineCutter::emit(std::string_view text) {
  line_has_piece_ = true;
  if (held_.empty() && text.size() <= kHead + kCut.size() + kTail) {
    visit_(number_, text);
    return;
  }
  hold(text);
  visit_(number_, held_);
  held_.clear();
}

std::uint64_t LineCutter::finish() {
  if (!held_.empty()) emit("");
  return line_has_piece_ ? number_ : number_ - 1;
}

}  // namespace gpuship::triage
