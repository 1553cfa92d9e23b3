#pragma once

#include <cstdint>
#include <functional>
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
    return spelling.size() == word.size() && !is_string() && spelling.front() == word.front() &&
           (word.size() == 1 || spelling == word);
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
  // Passes over the lines that are indented by more than `indent`, many times faster than `next`,
  // unless they have the word "import" or a string that `is_wanted`.
  void skip_block(std::size_t indent, const std::function<bool(const Token&)>& is_wanted);

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  bool skip_line_end();
  void skip_comment();
  std::size_t read_indent();
  bool skip_logical_line(const std::function<bool(const Token&)>& is_wanted);
  Token read_token(unsigned nesting);
  Token read_string(bool formatted, unsigned nesting);
  void skip_field(unsigned nesting);

  std::string_view source_;
  std::size_t at_ = 0;
  std::uint32_t line_ = 1;
};

}  // namespace gpuship::python
