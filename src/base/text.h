#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuship {

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
inline bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
inline bool is_alphanumeric(char c) {
  return is_digit(c) || is_letter(c);
}
inline bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);
// It stays linear where string_view::find does not.
std::size_t find_text(std::string_view text, std::string_view part, std::size_t from = 0);
bool contains(std::string_view text, std::string_view part);
// Removes `prefix` or `suffix` if it is there, and says whether it was.
inline bool strip_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}
inline bool strip_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// The pieces between any of `separators`, without empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& items, std::string_view separator);
void add_once(std::vector<std::string>& items, std::string_view item);

// "%2B" gives "+".
std::string percent_decoded(std::string_view text);
// For a value in a URL's query or a form.
std::string percent_encoded(std::string_view text);
// Runs of digits compare as numbers, so "cu92" comes before "cu126".
bool is_naturally_before(std::string_view a, std::string_view b);

// All of `text` against a pattern in which * is any text and ? any one character.
bool matches_glob(std::string_view pattern, std::string_view text);

// "100MiB", "1.5 GB", "2048". Units are decimal unless they have an i.
std::optional<std::uint64_t> parse_size(std::string_view text);
std::string why_no_size(std::string_view text);
// Digits only, and all of the text.
std::optional<std::uint64_t> parse_number(std::string_view text, int base = 10);
// Edits to turn one text into the other; swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b);
// The candidate that `typed` is most likely a misspelling of, if any is close.
std::optional<std::string> nearest(std::string_view typed,
                                   const std::vector<std::string>& candidates);

// "did you mean X?", or else "they are A, B and C".
std::string suggestion(std::string_view typed, const std::vector<std::string>& candidates);

std::string with_commas(std::uint64_t number);
// Decimal units, as package indexes use them: "628 MB".
std::string human_bytes(std::uint64_t bytes);
// With its sign: "+3.1 MB".
std::string human_change(std::uint64_t before, std::uint64_t after);
// "1 module", "2 modules".
std::string counted(std::uint64_t count, std::string_view noun);
// "a, b and c"; past `most` items, "a, b and 5 more".
std::string in_words(const std::vector<std::string>& items, std::size_t most = SIZE_MAX);

}  // namespace gpuship
