#include "base/toml_row.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"

namespace gpuship::toml_row {
namespace {

// The parser recurses for each part of a dotted key, with no limit of its own.
void refuse_endless_keys(std::string_view text) {
  constexpr std::ptrdiff_t kMostDots = 1000;
  std::size_t number = 1;
  for (std::size_t start = 0; start < text.size(); ++number) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    if (std::ranges::count(line, '.') > kMostDots)
      throw InputError("line {}: it has more than the limit of {} dots", number, kMostDots);
    start += line.size() + 1;
  }
}

}  // namespace

toml::table parse_toml(std::string_view saved) {
  // TOML knows no lone CR, so it can only be a line's end.
  const std::string text = replace_all(replace_all(saved, "\r\n", "\n"), "\r", "\n");
  refuse_endless_keys(text);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const bool curly = contains(text, "\u201C") || contains(text, "\u2018");
    throw InputError("line {}: {}{}", error.source().begin.line, error.description(),
                     curly ? "; the file has curly quotes, and TOML takes only straight ones" : "");
  }
}

void fail(const toml::node& node, std::string_view cause) {
  throw InputError("line {}: {}", node.source().begin.line, cause);
}

void refuse_unknown_keys(const toml::table& table, const std::vector<std::string>& known) {
  for (const auto& [key, value] : table) {
    if (std::ranges::count(known, key.str()) > 0) continue;
    const auto close = nearest(lower_case(key.str()), known);
    throw InputError("line {}: unknown key \"{}\"; {}", key.source().begin.line, key.str(),
                     close ? fmt::format("did you mean \"{}\"?", *close)
                           : "the keys here are " + in_words(known));
  }
}

std::string as_text(const toml::node& node) {
  const auto* text = node.as_string();
  // As a number, 12.10 would silently become 12.1.
  if (text == nullptr) fail(node, "this value must be text in quotes");
  return std::string(trim(text->get()));
}

bool as_flag(const toml::node& node) {
  const auto* flag = node.as_boolean();
  if (flag == nullptr) fail(node, "this value must be true or false, without quotes");
  return flag->get();
}

std::string toml_string(std::string_view text) {
  return '"' + replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\"") + '"';
}

}  // namespace gpuship::toml_row
