#include "commands/triage/phrases.h"

#include <algorithm>

#include "base/text.h"
#include "base/toml_row.h"

namespace gpuship::triage {

Phrases::Phrases(std::string_view table) {
  for (const auto& [english, others] : toml_row::parse_toml(table)) {
    // Their spaces count.
    others.as_array()->for_each([&, into = english.str()](const toml::value<std::string>& other) {
      english_of_.emplace_back(other.get(), into);
    });
  }
  std::ranges::stable_sort(english_of_, std::greater(),
                           [](const auto& each) { return each.first.size(); });
}

std::vector<std::string> Phrases::words() const {
  std::vector<std::string> words;
  words.reserve(english_of_.size());
  for (const auto& [other, english] : english_of_) words.push_back(lower_case(other));
  return words;
}

std::string Phrases::in_english(std::string_view line) const {
  std::string text(line);
  for (const auto& [other, english] : english_of_) {
    if (contains(text, other)) text = replace_all(text, other, english);
  }
  return std::string(trim(text));
}

}  // namespace gpuship::triage
