// A parser for Python's statements and blocks. Expressions stay lists of tokens, since only their
// strings and calls matter here. tests/cli/test_python_source.py holds it against CPython's own.
#include "formats/python/source.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.h"
#include "formats/python/lexer.h"

namespace gpuship::python {
namespace {

using Tokens = std::span<const Token>;

constexpr std::size_t kLongestFileName = 255;

template <typename... Words>
bool is_any_of(const Token& token, const Words&... words) {
  return (token.is(words) || ...);
}

Tokens::iterator find_outside_brackets(Tokens tokens, std::string_view mark) {
  return std::ranges::find_if(tokens,
                              [&](const Token& each) { return each.depth == 0 && each.is(mark); });
}

// Such a test comes out the same on every machine that has a GPU and can load the file.
bool asks_only_for_the_system(Tokens test) {
  return std::ranges::all_of(test, [](const Token& token) {
    if (token.kind != Token::Kind::word) return token.spelling != "__main__";
    return is_digit(token.spelling.front()) ||
           is_any_of(token, "and", "or", "not", "in", "is", "None", "True", "sys", "os", "platform",
                     "name", "system", "machine", "startswith", "version_info", "__name__",
                     "__package__", "torch", "cuda", "is_available", "version", "hip");
  });
}

// As in `if USE_OTHER_BACKEND:`, whose `else` is what everybody gets.
bool asks_for_a_switch(Tokens test) {
  return !test.empty() && std::ranges::all_of(test, [](const Token& token) {
    const bool is_constant =
        std::ranges::none_of(token.spelling, [](char c) { return c >= 'a' && c <= 'z'; });
    return token.kind != Token::Kind::word || is_constant ||
           is_any_of(token, "os", "environ", "getenv", "get");
  });
}

// Empty for prose, and for what is too long.
std::string as_file_pattern(const Token& token) {
  if (token.spelling.size() > kLongestFileName) return {};
  if (token.spelling.find('{') == std::string_view::npos)
    return std::ranges::any_of(token.spelling, is_space) ? "" : std::string(token.spelling);
  std::string pattern;
  unsigned depth = 0;
  for (const char c : token.spelling) {
    if (c == '{' && depth++ == 0) pattern += '*';
    if (depth == 0 && is_space(c)) return {};
    if (depth == 0) pattern += c;
    if (c == '}' && depth > 0) --depth;
  }
  return pattern;
}

class Parser {
 public:
  explicit Parser(const IsWanted& is_wanted) : is_wanted_(is_wanted) {}

  Source parse(std::string_view text) {
    Lexer lexer(text);
    const std::function<bool(const Token&)> is_mention = [&](const Token& token) {
      return !wanted_pattern(token).empty();
    };
    for (LogicalLine line; lexer.next(line);) {
      read_line(line);
      // Most source is in methods, whose calls do not count.
      const bool starts_method =
          function() == kInnerFunction && blocks_.back().indent == line.indent &&
          line.tokens.back().is(":") &&
          (blocks_.size() < 2 || blocks_[blocks_.size() - 2].function != kInnerFunction);
      if (starts_method) lexer.skip_block(line.indent, is_mention);
    }
    close_blocks(0, false);
    return std::move(source_);
  }

 private:
  // A compound statement, through all its clauses.
  struct Block {
    std::size_t indent = 0;
    Guard guard = Guard::none;  // of the clause at hand
    std::string_view function;
    bool in_class = false;
    bool after_switch = false;
    // Of a `try`: the mentions in its first clause, and what its handlers do.
    std::size_t first = 0;
    std::size_t last = 0;
    unsigned handlers = 0;
    unsigned raising_handlers = 0;
    bool in_quiet_handler = false;
  };

  void read_line(const LogicalLine& line) {
    Tokens tokens = line.tokens;
    if (tokens.size() > 1 && tokens.front().is("async")) tokens = tokens.subspan(1);
    const Token& first = tokens.front();
    const bool continues = is_any_of(first, "elif", "else", "except", "finally");
    close_blocks(line.indent, continues);
    const auto colon = find_outside_brackets(tokens, ":");
    const bool is_header = colon != tokens.end() && colon != tokens.begin() &&
                           (continues || colon + 1 == tokens.end() ||
                            is_any_of(first, "if", "try", "def", "class", "with", "for", "while"));
    if (is_header) {
      if (!continues || blocks_.empty() || blocks_.back().indent != line.indent) open(line.indent);
      read_header(first, {tokens.begin() + 1, colon});
      tokens = {colon + 1, tokens.end()};
    }
    while (!tokens.empty()) {
      const auto end = find_outside_brackets(tokens, ";");
      if (end != tokens.begin()) read_statement({tokens.begin(), end});
      tokens = {end == tokens.end() ? end : end + 1, tokens.end()};
    }
  }

  void open(std::size_t indent) {
    blocks_.push_back({.indent = indent,
                       .guard = guard(),
                       .function = function(),
                       .in_class = !blocks_.empty() && blocks_.back().in_class});
  }

  void close_blocks(std::size_t indent, bool keep_at_indent) {
    while (!blocks_.empty() && blocks_.back().indent >= indent + (keep_at_indent ? 1 : 0)) {
      const Block& block = blocks_.back();
      if (block.handlers > 0) {
        const Guard least =
            block.raising_handlers == block.handlers ? Guard::rethrown : Guard::caught;
        for (std::size_t index = block.first; index < block.last; ++index) {
          Mention& mention = source_.mentions[index];
          if (mention.function == block.function) mention.guard = std::max(mention.guard, least);
        }
      }
      blocks_.pop_back();
    }
  }

  void read_header(const Token& keyword, Tokens rest) {
    Block& block = blocks_.back();
    const auto guard_by = [&](Guard least) { block.guard = std::max(block.guard, least); };
    block.in_quiet_handler = keyword.is("except");
    if (keyword.is("def") || keyword.is("class")) {
      read_definition(keyword, rest);
      return;
    }
    if (keyword.is("if") || keyword.is("elif"))
      block.after_switch = keyword.is("if") && asks_for_a_switch(rest);
    if (keyword.is("try")) {
      block.first = source_.mentions.size();
    } else if (keyword.is("except")) {
      if (block.handlers++ == 0) block.last = source_.mentions.size();
      guard_by(Guard::condition);
    } else if (keyword.is("finally") || (keyword.is("else") && block.after_switch)) {
      block.guard = blocks_.size() > 1 ? blocks_[blocks_.size() - 2].guard : Guard::none;
    } else if (keyword.is("with")) {
      if (std::ranges::any_of(rest, [](const Token& each) { return each.is("suppress"); }))
        guard_by(Guard::caught);
    } else if (is_any_of(keyword, "if", "elif", "case") && !asks_only_for_the_system(rest)) {
      // Its own test too, which may only ask whether a module is there.
      guard_by(Guard::condition);
    }
    read_expressions(rest);
  }

  void read_definition(const Token& keyword, Tokens rest) {
    Block& block = blocks_.back();
    if (keyword.is("class")) {
      block.in_class = true;
      return;
    }
    const bool inner = !block.function.empty() || rest.empty() || block.in_class;
    block.function = inner ? kInnerFunction : rest.front().spelling;
    block.guard = Guard::none;
  }

  void read_statement(Tokens tokens) {
    const Token& first = tokens.front();
    if (first.is("import")) {
      read_imports("", tokens.subspan(1));
    } else if (first.is("from")) {
      const auto names = find_outside_brackets(tokens, "import");
      std::string module;
      for (const Token& token : Tokens(tokens.begin() + 1, names)) module += token.spelling;
      if (names != tokens.end()) read_imports(module, {names + 1, tokens.end()});
    } else if (first.is("raise")) {
      if (!blocks_.empty() && std::exchange(blocks_.back().in_quiet_handler, false))
        ++blocks_.back().raising_handlers;
    } else if (!std::ranges::all_of(tokens, &Token::is_string)) {
      if (blocks_.empty() && tokens.size() > 2 && tokens.back().kind == Token::Kind::text &&
          tokens[tokens.size() - 2].is("="))
        source_.constants[std::string(first.spelling)] = tokens.back().spelling;
      read_expressions(tokens);
    }
  }

  void read_imports(const std::string& module, Tokens names) {
    const std::string prefix = module.empty() || module.ends_with('.') ? module : module + ".";
    while (!names.empty()) {
      const auto end = std::ranges::find_if(names, [](const Token& each) { return each.is(","); });
      std::string name;
      for (auto token = names.begin(); token != end && !token->is("as"); ++token) {
        if (!token->is("(") && !token->is(")")) name += token->spelling;
      }
      if (!name.empty()) add(Mention::Kind::import, name == "*" ? module : prefix + name, names[0]);
      names = {end == names.end() ? end : end + 1, names.end()};
    }
  }

  void read_expressions(Tokens tokens) {
    const bool notes_calls = function() != kInnerFunction;
    for (std::size_t index = 0; index < tokens.size(); ++index) {
      const Token& token = tokens[index];
      const Token* next = index + 1 < tokens.size() ? &tokens[index + 1] : nullptr;
      if (notes_calls && token.kind == Token::Kind::word && next != nullptr && next->is("(")) {
        add(Mention::Kind::call, std::string(token.spelling), token);
      } else if (token.is_string()) {
        const bool alone = index > 0 && is_any_of(tokens[index - 1], "(", "[", ",") &&
                           next != nullptr && is_any_of(*next, ")", "]", ",");
        if (std::string pattern = wanted_pattern(token); !pattern.empty())
          add(alone ? Mention::Kind::argument : Mention::Kind::text, std::move(pattern), token);
      }
    }
  }

  std::string wanted_pattern(const Token& token) const {
    std::string pattern = as_file_pattern(token);
    if (!pattern.empty() && is_wanted_ && !is_wanted_(pattern)) pattern.clear();
    return pattern;
  }

  Guard guard() const { return blocks_.empty() ? Guard::none : blocks_.back().guard; }
  std::string_view function() const { return blocks_.empty() ? "" : blocks_.back().function; }

  void add(Mention::Kind kind, std::string name, const Token& at) {
    source_.mentions.push_back({kind, std::move(name), at.line, guard(), std::string(function())});
  }

  const IsWanted& is_wanted_;
  Source source_;
  std::vector<Block> blocks_;
};

}  // namespace

Source read_source(Bytes file, const IsWanted& is_wanted) {
  return Parser(is_wanted).parse(file.text());
}

}  // namespace gpuship::python
