#include "commands/triage/word_finder.h"

#include <algorithm>

namespace gpuship::triage {
namespace {

// As RE2 folds Latin-1.
unsigned char folded(unsigned char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<unsigned char>(c + ('a' - 'A')) : c;
}

}  // namespace

WordFinder::WordFinder(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    for (const char c : word) {
      std::uint8_t& column = column_of_.at(folded(static_cast<unsigned char>(c)));
      if (column == 0) column = static_cast<std::uint8_t>(columns_++);
    }
  }
  for (unsigned char c = 'A'; c <= 'Z'; ++c) column_of_.at(c) = column_of_.at(folded(c));
  next_.resize(columns_);
  ending_.resize(1);
  for (std::size_t index = 0; index < words.size(); ++index) {
    std::uint32_t row = 0;
    for (const char c : std::string_view(words[index]).substr(0, kLongest)) {
      const std::uint32_t cell = row + column_of_.at(static_cast<unsigned char>(c));
      if (next_[cell] == 0) {
        next_[cell] = static_cast<std::uint32_t>(next_.size());
        next_.resize(next_.size() + columns_);
        ending_.emplace_back();
      }
      row = next_[cell];
    }
    ending_[row / columns_].push_back(static_cast<int>(index));
  }
  add_fallbacks();
  for (std::uint32_t& row : next_) {
    if (!ending_[row / columns_].empty()) row |= kEndsWord;
  }
}

// Breadth first, each row with that of its longest proper suffix.
void WordFinder::add_fallbacks() {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> queue = {{0, 0}};
  for (std::size_t at = 0; at < queue.size(); ++at) {
    const auto [row, suffix] = queue[at];
    if (row != 0)
      std::ranges::copy(ending_[suffix / columns_], std::back_inserter(ending_[row / columns_]));
    for (std::uint32_t column = 0; column < columns_; ++column) {
      const std::uint32_t fallback = row == 0 ? 0 : next_[suffix + column];
      if (next_[row + column] == 0) {
        next_[row + column] = fallback;
      } else {
        queue.emplace_back(next_[row + column], fallback);
      }
    }
  }
}

[[gnu::noinline]] std::uint32_t WordFinder::note_words(std::uint32_t row,
                                                       std::vector<int>& found) const {
  row -= kEndsWord;
  for (const int word : ending_[row / columns_]) found.push_back(word);
  return row;
}

void WordFinder::find(std::string_view text, std::vector<int>& found) const {
  found.clear();
  const auto step = [&](std::uint32_t& row, char c) {
    row = next_[row + column_of_[static_cast<unsigned char>(c)]];
    if (row >= kEndsWord) [[unlikely]]
      row = note_words(row, found);
  };
  // Each step waits for memory, so four overlapping parts of the text are walked side by side.
  std::array<std::uint32_t, 4> rows{};
  const std::size_t stride = text.size() > 4 * kLongest ? (text.size() - kLongest) / 4 : 0;
  const std::size_t together = stride > 0 ? stride + kLongest : 0;
  for (std::size_t at = 0; at < together; ++at) {
    step(rows[0], text[at]);
    step(rows[1], text[at + stride]);
    step(rows[2], text[at + (2 * stride)]);
    step(rows[3], text[at + (3 * stride)]);
  }
  for (const char c : text.substr(together + (3 * stride))) step(rows[3], c);
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
}

}  // namespace gpuship::triage
