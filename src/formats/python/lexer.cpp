#include "formats/python/lexer.h"

#include <algorithm>

#include "base/text.h"

namespace gpuship::python {
namespace {

// CPython stops at 150 f-strings within each other.
constexpr unsigned kDeepestString = 150;

bool is_word_character(char c) {
  return is_alphanumeric(c) || c == '_' || static_cast<unsigned char>(c) > 0x7F;
}

bool is_quote(char c) {
  return c == '"' || c == '\'';
}

}  // namespace

Lexer::Lexer(std::string_view source) : source_(source) {
  strip_prefix(source_, "\xEF\xBB\xBF");
}

bool Lexer::skip_line_end() {
  if (peek() != '\n' && peek() != '\r') return false;
  at_ += peek() == '\r' && peek(1) == '\n' ? 2 : 1;
  ++line_;
  return true;
}

void Lexer::skip_comment() {
  while (at_ < source_.size() && peek() != '\n' && peek() != '\r') ++at_;
}

std::size_t Lexer::read_indent() {
  constexpr std::size_t kTab = 8;
  std::size_t indent = 0;
  for (;; ++at_) {
    if (peek() == ' ') {
      ++indent;
    } else if (peek() == '\t') {
      indent += kTab - (indent % kTab);
    } else if (peek() == '\f') {
      indent = 0;
    } else {
      return indent;
    }
  }
}

bool Lexer::next(LogicalLine& line) {
  line.tokens.clear();
  line.indent = read_indent();
  std::uint32_t depth = 0;
  while (at_ < source_.size()) {
    const char c = peek();
    if (skip_line_end()) {
      if (depth == 0 && !line.tokens.empty()) return true;
      if (depth == 0) line.indent = read_indent();
    } else if (c == '#') {
      skip_comment();
    } else if (c == '\\' || is_space(c)) {
      ++at_;
      if (c == '\\') skip_line_end();
    } else {
      if ((c == ')' || c == ']' || c == '}') && depth > 0) --depth;
      line.tokens.push_back(read_token(0));
      line.tokens.back().depth = depth;
      if (c == '(' || c == '[' || c == '{') ++depth;
    }
  }
  return !line.tokens.empty();
}

Token Lexer::read_token(unsigned nesting) {
  const std::size_t start = at_;
  while (is_word_character(peek())) ++at_;
  const std::string_view word = source_.substr(start, at_ - start);
  if (is_quote(peek()) && word.size() <= 2 &&
      word.find_first_not_of("rRbBuUfFtT") == std::string_view::npos)
    return read_string(word.find_first_of("fFtT") != std::string_view::npos, nesting);
  if (!word.empty()) return {Token::Kind::word, word, line_};
  // Of the longer operators, only those that end in "=" could be taken for something else.
  at_ += peek(1) == '=' && contains("=!<>:", source_.substr(start, 1)) ? 2 : 1;
  return {Token::Kind::mark, source_.substr(start, at_ - start), line_};
}

Token Lexer::read_string(bool formatted, unsigned nesting) {
  const char quote = peek();
  const auto is_tripled = [&] { return peek(1) == quote && peek(2) == quote; };
  const std::size_t quotes = is_tripled() ? 3 : 1;
  Token token{formatted ? Token::Kind::formatted_text : Token::Kind::text, {}, line_};
  const std::size_t start = at_ += quotes;
  while (at_ < source_.size()) {
    const char c = peek();
    if (c == quote && (quotes == 1 || is_tripled())) {
      token.spelling = source_.substr(start, at_ - start);
      at_ += quotes;
      break;
    }
    if (quotes == 1 && (c == '\n' || c == '\r')) break;
    if (skip_line_end()) continue;
    ++at_;
    if (c == '\\' && peek() != '{' && !skip_line_end()) ++at_;
    if (c != '{' || !formatted) continue;
    if (peek() == '{') {
      ++at_;
    } else if (nesting < kDeepestString) {
      skip_field(nesting + 1);
    }
  }
  at_ = std::min(at_, source_.size());
  return token;
}

// From Python 3.12 the expression may hold strings with the same quotes. What follows its colon is
// text again.
void Lexer::skip_field(unsigned nesting) {
  for (unsigned depth = 0; at_ < source_.size();) {
    const char c = peek();
    if (depth == 0 && (c == '}' || c == ':')) return;
    if (skip_line_end()) continue;
    if (c == '#') {
      skip_comment();
      continue;
    }
    if (c == '(' || c == '[' || c == '{') ++depth;
    if ((c == ')' || c == ']' || c == '}') && depth > 0) --depth;
    read_token(nesting);
  }
}

}  // namespace gpuship::python
