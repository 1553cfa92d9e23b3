#include "base/source_text.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/platform.h"
#include "base/text.h"
#include "base/unicode.h"

namespace gpuship {
namespace {

bool is_made_of(std::string_view text, std::string_view signs) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return is_alphanumeric(c) || contains(signs, {&c, 1});
  });
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) &&
         std::ranges::all_of(text, [](char c) { return is_alphanumeric(c) || c == '_'; });
}

std::string macro_name(std::string_view text) {
  std::string name = text.empty() || !is_letter(text.front()) ? "LIB" : "";
  for (const char c : text) {
    const char kept = is_alphanumeric(c) ? c : '_';
    name += c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : kept;
  }
  return name;
}

// A backslash, or the trigraph for one, at the end of a line would swallow the next.
std::string comment_text(std::string_view text) {
  return replace_all(replace_all(printable(text), "\\", "/"), "??", "?");
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '?') literal += '\\';
    const auto byte = static_cast<unsigned char>(c);
    literal += byte >= ' ' && byte <= '~' ? std::string(1, c) : fmt::format("\\{:03o}", byte);
  }
  return literal + '"';
}

std::string posix_word(std::string_view text) {
  return is_made_of(text, "_-+=/.,:@") ? std::string(text)
                                       : "'" + replace_all(text, "'", R"('\'')") + "'";
}

// Windows PowerShell reads a program's output in the console's code page, so this is ASCII.
std::string powershell_string(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }))
    return "'" + replace_all(text, "'", "''") + "'";
  std::string quoted = "\"";
  for (const char16_t unit : utf8_to_utf16(text)) {
    if (unit < ' ' || unit > '~') {
      quoted += fmt::format("$([char]0x{:x})", static_cast<unsigned>(unit));
      continue;
    }
    if (unit == '"' || unit == '$' || unit == '`') quoted += '`';
    quoted += static_cast<char>(unit);
  }
  return quoted + '"';
}

std::string powershell_word(std::string_view text) {
  // PowerShell would split "-a.b" in two.
  if (is_made_of(text, text.starts_with('-') ? "_-=" : "_-+=/\\.:")) return std::string(text);
  // It passes a list of names on as it is written, and might take anything else for numbers.
  static const RE2 names(R"([a-z]\w*(,[a-z]\w*)+)");
  if (RE2::FullMatch(text, names)) return std::string(text);
  std::string quoted(text);
  // It takes the typographic ones for quotes too.
  for (const std::string_view mark : {"'", "\u2018", "\u2019", "\u201A", "\u201B"})
    quoted = replace_all(quoted, mark, fmt::format("{0}{0}", mark));
  return "'" + quoted + "'";
}

std::string shell_word(std::string_view text) {
  return kOnWindows ? powershell_word(text) : posix_word(text);
}

std::string shell_command(std::vector<std::string> words) {
  std::ranges::transform(words, words.begin(), shell_word);
  const std::string line = join(words, " ");
  // Without the operator, a program's name in quotes is only text.
  return kOnWindows && line.starts_with('\'') ? "& " + line : line;
}

}  // namespace gpuship
