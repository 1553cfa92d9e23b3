#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// Python's tokens, after "Lexical analysis" in its language reference.
namespace gpuship::python {

struct Token {
  enum class Kind : std::uint8_t { word, text, formatted_text, mark };

  Kind kind = Kind::mark;
  std::string_view spelling;  // of a string, what is between its quotes
  std::uint32_t line = 0;
  std::uint32_t depth = 0;  // of the brackets around it

  bool is(std::string_view word) const {
    return (kind == Kind::word || kind == Kind::mark) && spelling == word;
  }
  bool is_string() const { return kind == Kind::text || kind == Kind::formatted_text; }
};

// One or more lines that brackets or backslashes join.
struct LogicalLine {
  std::size_t indent = 0;
  std::vector<Token> tokens;
};

// It never fails: what Python would refuse gives tokens all the same.
class Lexer {
 public:
  explicit Lexer(std::string_view source);

  // False at the end.
  bool next(LogicalLine& line);

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  bool skip_line_end();
  void skip_comment();
  std::size_t read_indent();
  Token read_token(unsigned nesting);
  Token read_string(bool formatted, unsigned nesting);
  void skip_field(unsigned nesting);

  std::string_view source_;
  std::size_t at_ = 0;
  std::uint32_t line_ = 1;
};

}  // namespace gpuship::python
