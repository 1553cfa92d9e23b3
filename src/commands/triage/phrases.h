#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpuship::triage {

// What tools print in other languages, so that the rules need only know English.
class Phrases {
 public:
  Phrases() = default;
  // The text of data/triage/phrases.toml.
  explicit Phrases(std::string_view table);

  // In lower case, for a WordFinder.
  std::vector<std::string> words() const;
  std::string in_english(std::string_view line) const;

 private:
  std::vector<std::pair<std::string, std::string>> english_of_;  // the longest first
};

}  // namespace gpuship::triage
