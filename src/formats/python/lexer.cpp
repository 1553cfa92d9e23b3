#include "formats/python/lexer.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpuship::python {
namespace {

// CPython stops at 150 f-strings within each other.
constexpr unsigned kDeepestString = 150;

// An environment has hundreds of megabytes of source, so runs of characters go by tables.
using CharacterSet = std::array<bool, 256>;

constexpr CharacterSet all_but(std::string_view characters) {
  CharacterSet set{};
  set.fill(true);
  for (const char c : characters) set.at(static_cast<unsigned char>(c)) = false;
  return set;
}

constexpr CharacterSet kInWord = [] {
  CharacterSet set{};
  for (std::size_t c = 0; c < set.size(); ++c) {
    const std::size_t lower = c | 0x20U;
    set.at(c) = c > 0x7F || c == '_' || (c >= '0' && c <= '9') || (lower >= 'a' && lower <= 'z');
  }
  return set;
}();
constexpr CharacterSet kInComment = all_but("\r\n");
constexpr CharacterSet kPlainInLine = all_but("\r\n\"'\\#()[]{}");
constexpr CharacterSet kPlainInString = all_but("\r\n\"'\\{");

std::size_t end_of_run(std::string_view text, std::size_t at, const CharacterSet& set) {
  while (at < text.size() && set[static_cast<unsigned char>(text[at])]) ++at;
  return at;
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
  at_ = end_of_run(source_, at_, kInComment);
}

std::size_t Lexer::read_indent() {
  constexpr std::size_t kTab = 8;
  const std::size_t start = at_;
  while (source_.substr(at_).starts_with("    ")) at_ += 4;
  std::size_t indent = at_ - start;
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
    if (c == ' ') {
      ++at_;
    } else if (c == '\n' || c == '\r') {
      skip_line_end();
      if (depth == 0 && !line.tokens.empty()) return true;
      const std::size_t indent = read_indent();
      if (depth == 0) line.indent = indent;
    } else if (c == '#') {
      skip_comment();
    } else if (c == '\\' || is_space(c)) {
      ++at_;
      if (c == '\\') skip_line_end();
    } else {
      if ((c == ')' || c == ']' || c == '}') && depth > 0) --depth;
      line.tokens.emplace_back(read_token(0)).depth = depth;
      if (c == '(' || c == '[' || c == '{') ++depth;
    }
  }
  return !line.tokens.empty();
}

// False at a string that is wanted.
bool Lexer::skip_logical_line(const std::function<bool(const Token&)>& is_wanted) {
  for (std::uint32_t depth = 0; at_ < source_.size();) {
    const std::size_t start = at_;
    at_ = end_of_run(source_, at_, kPlainInLine);
    const char c = peek();
    if (is_quote(c)) {
      // The word in front of it may be its prefix.
      while (at_ > start && kInWord[static_cast<unsigned char>(source_[at_ - 1])]) --at_;
      if (const Token token = read_token(0); token.is_string() && is_wanted(token)) return false;
    } else if (c == '#') {
      skip_comment();
    } else if (skip_line_end()) {
      if (depth == 0) break;
    } else if (at_ < source_.size()) {
      ++at_;
      if (c == '\\') skip_line_end();
      if (c == '(' || c == '[' || c == '{') ++depth;
      if ((c == ')' || c == ']' || c == '}') && depth > 0) --depth;
    }
  }
  return true;
}

void Lexer::skip_block(std::size_t indent, const std::function<bool(const Token&)>& is_wanted) {
  Lexer ahead = *this;
  while (ahead.at_ < source_.size()) {
    const std::size_t start = ahead.at_;
    if (ahead.read_indent() <= indent &&
        std::string_view("#\r\n").find(ahead.peek()) == std::string_view::npos) {
      ahead.at_ = start;
      break;
    }
    if (!ahead.skip_logical_line(is_wanted)) return;
  }
  if (!contains(source_.substr(at_, ahead.at_ - at_), "import")) *this = ahead;
}

inline Token Lexer::read_token(unsigned nesting) {
  const std::size_t start = at_;
  at_ = end_of_run(source_, at_, kInWord);
  const std::string_view word = source_.substr(start, at_ - start);
  if (is_quote(peek()) && word.size() <= 2 &&
      word.find_first_not_of("rRbBuUfFtT") == std::string_view::npos)
    return read_string(word.find_first_of("fFtT") != std::string_view::npos, nesting);
  if (!word.empty()) return {Token::Kind::word, word, line_};
  // Of the longer operators, only those that end in "=" could be taken for something else.
  at_ += peek(1) == '=' && std::string_view("=!<>:").find(peek()) != std::string_view::npos ? 2 : 1;
  return {Token::Kind::mark, source_.substr(start, at_ - start), line_};
}

Token Lexer::read_string(bool formatted, unsigned nesting) {
  const char quote = peek();
  const auto is_tripled = [&] { return peek(1) == quote && peek(2) == quote; };
  const std::size_t quotes = is_tripled() ? 3 : 1;
  Token token{formatted ? Token::Kind::formatted_text : Token::Kind::text, {}, line_};
  const std::size_t start = at_ += quotes;
  while ((at_ = end_of_run(source_, at_, kPlainInString)) < source_.size()) {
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
