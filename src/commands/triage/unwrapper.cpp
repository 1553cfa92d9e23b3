// Nothing marks a broken line, so the evidence is the margin: no line passes it, and several end
// at it in a way that no program would end them. That is in mid-word, or after a space where the
// next word had no room.
#include "commands/triage/unwrapper.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "base/text.h"

namespace gpuship::triage {
namespace {

using Wrapping = Unwrapper::Wrapping;
using Pieces = std::vector<std::string>;

constexpr std::size_t kNarrowest = 16;
constexpr std::size_t kWidest = 400;
constexpr std::size_t kLongestJoined = 4000;

std::size_t columns_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(
      text, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; }));
}

// A whole line can end at the margin by chance, and then the next begins as lines do.
bool starts_anew(std::string_view next) {
  static const RE2 start(
      R"(^(\[?\d{4}-\d\d-\d\dT|\[ *\d+(/\d+|%)\]|\s*\S{4,}(:\d+:|\(\d+(,\d+)?\) ?:) ?\S|ERROR:|FAILED:|E   |Traceback |g?make(\[\d+\])?: |ninja: |ptxas ))",
      RE2::Latin1);
  return RE2::PartialMatch(next, start);
}

// Programs draw or pad these to the margin themselves.
bool is_drawn(std::string_view piece) {
  return piece.ends_with("%]") || piece.ends_with("     ") ||
         (piece.size() > 1 && contains("=_-*#~+!", piece.substr(0, 1)) &&
          piece.front() == piece.back() && !contains(piece, " -"));
}

// As in "src/a.cp" and "p:2:18: error", of which neither half is a line of its own.
bool cuts_a_place(std::string_view piece, std::string_view next) {
  static const RE2 place(R"(^\S+\.\w{1,4}:\d+:(\d+:)? \S)", RE2::Latin1);
  return !contains(piece, " ") && !contains(next.substr(0, next.find(':')), ".") &&
         RE2::PartialMatch(std::string(piece).append(next), place);
}

// Repeated lines and lines of one pattern say nothing, so equal ends count once.
std::size_t evidence_for(const Wrapping& wrapping, const Pieces& pieces) {
  constexpr std::size_t kEnd = 4;
  if (wrapping.width < kNarrowest || wrapping.width > kWidest) return 0;
  std::set<std::string_view> starts;
  std::set<std::string_view> ends;
  bool in_mid_word = false;
  bool in_a_place = false;
  for (std::size_t index = 1; index < pieces.size(); ++index) {
    const std::string_view piece = pieces[index - 1];
    if (!wrapping.breaks_between(piece, pieces[index])) continue;
    if (wrapping.at_spaces ? !piece.ends_with(' ')
                           : pieces[index].starts_with(piece.substr(0, kEnd)))
      continue;
    in_mid_word = in_mid_word || (is_letter(piece.back()) && pieces[index].front() >= 'a');
    in_a_place = in_a_place || cuts_a_place(piece, pieces[index]);
    starts.insert(std::string_view(pieces[index]).substr(0, kEnd));
    ends.insert(piece.substr(piece.size() - std::min(kEnd, piece.size())));
  }
  const std::size_t breaks = std::min(starts.size(), ends.size());
  // One line is always the longest.
  return wrapping.at_spaces || in_a_place || (in_mid_word && breaks > 1) ? breaks : 0;
}

Wrapping wrapping_of(std::string_view start) {
  Pieces pieces;
  std::size_t longest = 0;
  std::size_t longest_with_space = 0;
  LineCutter([&](std::uint64_t, std::string_view piece) { pieces.emplace_back(piece); }).add(start);
  for (const std::string& piece : pieces) {
    const std::size_t columns = columns_of(piece);
    longest = std::max(longest, columns);
    if (piece.ends_with(' ') && columns <= kWidest)
      longest_with_space = std::max(longest_with_space, columns);
  }
  const Wrapping by_words{longest, true};
  const Wrapping by_columns{longest, false};
  const std::size_t of_words = evidence_for(by_words, pieces);
  const std::size_t of_columns = evidence_for(by_columns, pieces);
  if (of_words + of_columns > 0) return of_columns > of_words ? by_columns : by_words;
  // Where other lines pass the margin, it takes more to show one, unless PowerShell names itself.
  const Wrapping of_some{longest_with_space, true, false};
  const std::size_t least = contains(start, "+ CategoryInfo ") ? 1 : 4;
  return evidence_for(of_some, pieces) >= least ? of_some : Wrapping();
}

}  // namespace

bool Wrapping::breaks_between(std::string_view piece, std::string_view next) const {
  if (piece.empty() || next.empty() || is_drawn(piece)) return false;
  const std::size_t columns = columns_of(piece);
  // Some count bytes, and some characters.
  const bool full = columns == width || piece.size() == width;
  const bool no_room = columns <= width && columns_of(next) <= width &&
                       piece.size() + std::min(next.find(' '), next.size()) >= width;
  if (at_spaces && piece.ends_with(' ')) return no_room && !starts_anew(next);
  return full && (!contains(trim(piece), " ") || (!at_spaces && !starts_anew(next)));
}

Unwrapper::Unwrapper(std::string_view start, LineCutter::Visit visit)
    : visit_(std::move(visit)), wrapping_(wrapping_of(start)) {}

void Unwrapper::add(std::uint64_t number, std::string_view piece) {
  if (wrapping_.width == 0) {
    visit_(number, piece);
    return;
  }
  if (held_.size() + piece.size() > kLongestJoined ||
      !wrapping_.breaks_between(std::string_view(held_).substr(last_piece_), piece))
    finish();
  if (number_ == 0) number_ = number;
  last_piece_ = held_.size();
  held_ += piece;
  // The start of the log misled.
  if (wrapping_.of_all_lines && columns_of(piece) > wrapping_.width) {
    wrapping_ = {};
    finish();
  }
}

void Unwrapper::finish() {
  if (number_ != 0) visit_(std::exchange(number_, 0), held_);
  held_.clear();
  last_piece_ = 0;
}

}  // namespace gpuship::triage
