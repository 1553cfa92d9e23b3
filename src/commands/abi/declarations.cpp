#include "commands/abi/declarations.h"

#include <algorithm>
#include <span>

#include "base/source_text.h"
#include "base/text.h"

namespace gpuship::abi {
namespace {

using Tokens = std::vector<std::string_view>;
using Span = std::span<const std::string_view>;

bool is_word_character(char c) {
  return is_alphanumeric(c) || c == '_';
}

std::size_t token_length(std::string_view text) {
  const char first = text.front();
  std::size_t length = 1;
  if (first == '"' || first == '\'') {
    while (length < text.size() && text[length] != first) length += text[length] == '\\' ? 2 : 1;
    return std::min(length + 1, text.size());
  }
  if (!is_word_character(first)) return text.starts_with("::") ? 2 : 1;
  while (length < text.size() &&
         (is_word_character(text[length]) || (is_digit(first) && text[length] == '\'')))
    ++length;
  return length;
}

// # 12 "/usr/include/stdio.h" 1 3 4, where 1 opens a file and 3 says that it is the system's.
void read_line_marker(std::string_view line, Preprocessed& result) {
  const std::size_t open = line.find('"');
  const std::size_t close = line.rfind('"');
  if (open < close && line.substr(close + 1).starts_with(" 1 3"))
    result.system_files.emplace(line.substr(open + 1, close - open - 1));
}

Tokens tokens_of(std::string_view text, Preprocessed& result) {
  Tokens tokens;
  for (std::string_view line : split(text, "\n")) {
    if (line.starts_with('#')) {
      read_line_marker(line, result);
      continue;
    }
    while (!(line = trim(line)).empty()) {
      tokens.push_back(line.substr(0, token_length(line)));
      line.remove_prefix(tokens.back().size());
    }
  }
  return tokens;
}

// Where the bracket at `open` closes, or the end.
std::size_t closing(Span tokens, std::size_t open, std::string_view close) {
  std::size_t depth = 0;
  for (std::size_t at = open; at < tokens.size(); ++at) {
    if (tokens[at] == tokens[open]) ++depth;
    if (tokens[at] == close && --depth == 0) return at;
  }
  return tokens.size();
}

bool has(Span tokens, std::string_view token) {
  return std::ranges::find(tokens, token) != tokens.end();
}

Tokens without_attributes(Span tokens) {
  Tokens kept;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const bool more = at + 1 < tokens.size();
    if (more && tokens[at] == "[" && tokens[at + 1] == "[") {
      at = closing(tokens, at, "]");
    } else if (more && tokens[at + 1] == "(" &&
               (tokens[at] == "__attribute__" || tokens[at] == "alignas")) {
      at = closing(tokens, at + 1, ")");
    } else {
      kept.push_back(tokens[at]);
    }
  }
  return kept;
}

struct Scope {
  std::string prefix;
  bool is_class = false;
};

// The scope that `lead {` opens, unless it is one that cannot be named from outside.
std::optional<Scope> scope_of(Span lead, const Scope& outer) {
  if (lead.size() == 2 && lead.front() == "extern") return outer;
  if (has(lead, "template") || has(lead, "enum") || has(lead, "(") || has(lead, "="))
    return std::nullopt;
  auto at = std::ranges::find_if(lead, [](std::string_view token) {
    return token == "namespace" || token == "struct" || token == "class";
  });
  if (at == lead.end()) return std::nullopt;
  Scope scope{outer.prefix, *at != "namespace"};
  for (++at; at != lead.end() && *at != ":" && *at != "final"; ++at) {
    if (is_identifier(*at)) scope.prefix += std::string(*at) + "::";
  }
  if (scope.prefix.starts_with("std::")) return std::nullopt;
  return scope;
}

std::optional<Declaration> function_of(Span lead, const Scope& scope, bool defined) {
  const auto open = static_cast<std::size_t>(std::ranges::find(lead, "(") - lead.begin());
  if (open < 2 || open == lead.size() || !is_identifier(lead[open - 1]) || lead[open - 2] == "::")
    return std::nullopt;
  const Span before = lead.first(open);
  if (has(before, "typedef") || has(before, "operator") || has(before, "template") ||
      has(before, "=") || (scope.is_class && !has(before, "static")))
    return std::nullopt;
  const Span list = lead.subspan(open + 1, closing(lead, open, ")") - open - 1);
  const auto comma = std::ranges::find(list, ",");
  return Declaration{
      scope.prefix + std::string(lead[open - 1]),
      {list.begin(), comma},
      comma == list.end(),
      defined,
      has(before, "*") || (!has(before, "bool") && !has(before, "int") && !has(before, "void"))};
}

}  // namespace

Preprocessed read_preprocessed(std::string_view text) {
  Preprocessed result;
  const Tokens tokens = tokens_of(text, result);
  std::vector<Scope> scopes(1);
  std::size_t start = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view token = tokens[at];
    if (token != "{" && token != "}" && token != ";") continue;
    const Tokens lead = without_attributes(Span(tokens).subspan(start, at - start));
    if (auto function = function_of(lead, scopes.back(), token == "{"))
      result.functions.push_back(std::move(*function));
    if (token == "}" && scopes.size() > 1) scopes.pop_back();
    if (token == "{") {
      if (auto scope = scope_of(lead, scopes.back())) {
        scopes.push_back(std::move(*scope));
      } else {
        at = closing(tokens, at, "}");
      }
    }
    start = at + 1;
  }
  return result;
}

}  // namespace gpuship::abi
