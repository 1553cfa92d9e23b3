#include "base/text.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "base/per_thread.h"
#include "base/system_libraries.h"

namespace gpuship {
namespace {

// Patterns come from flags, policies and the catalog, and each meets many names, so each is
// compiled once. Threads that shared one would wait for its lock.
const RE2& compiled_glob(std::string_view pattern) {
  auto& compiled = per_thread<std::map<std::string, RE2, std::less<>>>();
  if (const auto found = compiled.find(pattern); found != compiled.end()) return found->second;
  std::string regex = "(?s)";
  for (const char c : pattern) {
    if (c == '*' || c == '?') {
      regex += c == '*' ? ".*" : ".";
    } else {
      regex += RE2::QuoteMeta({&c, 1});
    }
  }
  return compiled.try_emplace(std::string(pattern), regex, RE2::Latin1).first->second;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::size_t find_text(std::string_view text, std::string_view part, std::size_t from) {
  if (from >= text.size()) return std::string_view::npos;
  const char* found = search_bytes(text.substr(from), part);
  return found == nullptr ? std::string_view::npos : found - text.data();
}

bool contains(std::string_view text, std::string_view part) {
  return find_text(text, part) != std::string_view::npos;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

void add_once(std::vector<std::string>& items, std::string_view item) {
  if (std::ranges::count(items, item) == 0) items.emplace_back(item);
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = text[at] == '%' && text.size() - at > 2
                          ? parse_number(text.substr(at + 1, 2), 16)
                          : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[at];
    if (byte) at += 2;
  }
  return plain;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    encoded += is_alphanumeric(c) || c == '-' || c == '.' || c == '_'
                   ? std::string(1, c)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

bool is_naturally_before(std::string_view a, std::string_view b) {
  const auto take_digits = [](std::string_view& text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return std::pair(digits.size(), digits);
  };
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      if (const auto first = take_digits(a), second = take_digits(b); first != second)
        return first < second;
    } else if (a.front() == b.front()) {
      a.remove_prefix(1);
      b.remove_prefix(1);
    } else {
      break;
    }
  }
  return a < b;
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  // Most patterns are plain names, or differ from the text before their first wildcard.
  const std::size_t wildcard = std::min(pattern.find('*'), pattern.find('?'));
  if (wildcard == std::string_view::npos) return text == pattern;
  return text.starts_with(pattern.substr(0, wildcard)) &&
         RE2::FullMatch(text, compiled_glob(pattern));
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  const std::size_t end = std::min(lower.find_first_not_of("0123456789._"), lower.size());
  const std::string digits = replace_all(lower.substr(0, end), "_", "");
  std::string_view unit = trim(std::string_view(lower).substr(end));
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || stop != digits.data() + digits.size()) return std::nullopt;
  // "100M" is decimal to some tools and binary to others.
  if (!unit.empty() && !strip_suffix(unit, "b")) return std::nullopt;
  const bool binary = unit.size() == 2 && strip_suffix(unit, "i");
  const std::size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit) + 1;
  if (unit.size() > 1 || (power == 0 && (!unit.empty() || contains(digits, "."))))
    return std::nullopt;
  value *= std::pow(binary ? 1024 : 1000, power);
  if (value > 1e18) return std::nullopt;
  return static_cast<std::uint64_t>(std::llround(value));
}

std::string why_no_size(std::string_view text) {
  const std::string_view typed = trim(text);
  if (parse_size(fmt::format("{}iB", typed)))
    return fmt::format(
        R"("{0}" is decimal to some tools and binary to others; write {0}B or {0}iB)", typed);
  return fmt::format(R"("{}" is no size such as 100MiB or 2GB)", text);
}

std::optional<std::uint64_t> parse_number(std::string_view text, int base) {
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(end - text.size(), end, value, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

std::optional<std::string> nearest(std::string_view typed,
                                   const std::vector<std::string>& candidates) {
  constexpr std::size_t kLongestWorthComparing = 200;
  if (typed.size() > kLongestWorthComparing) return std::nullopt;
  std::optional<std::string> best;
  std::size_t best_distance = (typed.size() / 2) + 1;
  for (const std::string& candidate : candidates) {
    const auto [shorter, longer] = std::minmax({typed.size(), candidate.size()});
    if (longer - shorter >= best_distance) continue;
    const std::size_t distance = edit_distance(typed, candidate);
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& candidates) {
  const auto close = nearest(typed, candidates);
  return close ? fmt::format("did you mean \"{}\"?", *close) : "they are " + in_words(candidates);
}

std::string with_commas(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string human_bytes(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto value = static_cast<double>(bytes);
  std::string_view unit;
  for (const char* next : {"kB", "MB", "GB", "TB", "PB", "EB"}) {
    value /= 1000;
    unit = next;
    if (value < 999.5) break;
  }
  return fmt::format("{:.{}f} {}", value, value < 99.95 ? 1 : 0, unit);
}

std::string human_change(std::uint64_t before, std::uint64_t after) {
  return after >= before ? "+" + human_bytes(after - before) : "-" + human_bytes(before - after);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  const bool ends_in_y = strip_suffix(noun, "y");
  return fmt::format("{} {}{}", with_commas(count), noun, ends_in_y ? "ies" : "s");
}

std::string in_words(const std::vector<std::string>& items, std::size_t most) {
  std::vector<std::string> shown = items;
  if (items.size() > most) {
    shown.resize(most);
    shown.push_back(with_commas(items.size() - most) + " more");
  }
  if (shown.size() < 2) return join(shown, "");
  const std::string last = shown.back();
  shown.pop_back();
  return join(shown, ", ") + " and " + last;
}

}  // namespace gpuship
