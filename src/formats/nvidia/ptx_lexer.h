#pragma once

#include <algorithm>
#include <string_view>

#include "base/magic_search.h"
#include "base/text.h"

namespace gpuship::nvidia {

// Words and punctuation, without comments and strings.
class PtxLexer {
 public:
  explicit PtxLexer(std::string_view text) : rest_(text) {}

  // Empty at the end.
  std::string_view next() {
    while (!rest_.empty()) {
      if (is_space(rest_.front())) {
        rest_.remove_prefix(1);
      } else if (!skip_comment_or_string()) {
        const auto word = std::ranges::find_if_not(rest_, is_word_character) - rest_.begin();
        const std::string_view token = rest_.substr(0, std::max<std::ptrdiff_t>(word, 1));
        rest_.remove_prefix(token.size());
        return token;
      }
    }
    return {};
  }

  // Passes the brace that closes one just read, and says whether there was one. Bodies are nearly
  // all of the text, so this looks at nothing but the few characters that can matter.
  bool skip_block() {
    for (std::size_t depth = 1; depth > 0;) {
      const std::size_t at = find_any_of_four(Bytes(rest_), "{}/\"");
      if (at == kNowhere) return false;
      rest_.remove_prefix(at);
      if (skip_comment_or_string()) continue;
      if (rest_.front() == '{') ++depth;
      if (rest_.front() == '}') --depth;
      rest_.remove_prefix(1);
    }
    return true;
  }

  void skip_line() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }
  std::string_view rest() const { return rest_; }

 private:
  static constexpr std::size_t kNowhere = std::string_view::npos;

  static bool is_word_character(char c) {
    return is_alphanumeric(c) || c == '_' || c == '$' || c == '%' || c == '.';
  }

  bool skip_comment_or_string() {
    std::size_t end = kNowhere;
    if (rest_.starts_with("//")) {
      end = find_any_of_four(Bytes(rest_), "\n\r\n\r");
    } else if (rest_.starts_with("/*")) {
      end = rest_.find("*/", 2);
      if (end != kNowhere) ++end;
    } else if (rest_.starts_with('"')) {
      end = rest_.find_first_of("\"\n", 1);
    } else {
      return false;
    }
    rest_.remove_prefix(end == kNowhere ? rest_.size() : end + 1);
    return true;
  }

  std::string_view rest_;
};

}  // namespace gpuship::nvidia
