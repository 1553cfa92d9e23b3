#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpuship::triage {

// Aho and Corasick's automaton, as a full table: one step for each byte, whatever the number of
// words. RE2 leaves this half of its filter to the caller.
class WordFinder {
 public:
  WordFinder() = default;
  // In lower case.
  explicit WordFinder(const std::vector<std::string>& words);

  // The indexes of the words that `text` has in any case, sorted. Of a long word only the start
  // counts.
  void find(std::string_view text, std::vector<int>& found) const;

 private:
  static constexpr std::size_t kLongest = 14;
  static constexpr std::uint32_t kEndsWord = 1U << 31U;

  void add_fallbacks();
  std::uint32_t note_words(std::uint32_t row, std::vector<int>& found) const;

  std::array<std::uint8_t, 256> column_of_{};
  std::uint32_t columns_ = 1;
  std::vector<std::uint32_t> next_;  // the start of a row, and kEndsWord
  std::vector<std::vector<int>> ending_;
};

}  // namespace gpuship::triage
