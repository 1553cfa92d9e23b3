#include "formats/nvidia/ptx.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/nvidia/ptx_lexer.h"
#include "formats/nvidia/stub.h"

namespace gpuship::nvidia {
namespace {

std::optional<Target> parse_target(std::string_view word) {
  constexpr unsigned kLargestTarget = 999;
  if (!strip_prefix(word, "sm_") && !strip_prefix(word, "compute_")) return std::nullopt;
  Target target;
  if (strip_suffix(word, "a")) {
    target.variant = Variant::specific;
  } else if (strip_suffix(word, "f")) {
    target.variant = Variant::family;
  }
  const auto number = parse_number(word);
  if (!number || *number > kLargestTarget) return std::nullopt;
  target.sm = static_cast<unsigned>(*number);
  return target;
}

// The name that a declaration declares is its first word outside parentheses that is no directive.
std::string_view declared_name(PtxLexer lexer) {
  constexpr int kMostTokens = 32;
  int depth = 0;
  for (int count = 0; count < kMostTokens; ++count) {
    const std::string_view token = lexer.next();
    if (token.empty()) break;
    if (token == "(" || token == ")") {
      depth += token == "(" ? 1 : -1;
    } else if (depth == 0 && token.front() != '.' && !is_digit(token.front())) {
      return token;
    }
  }
  return {};
}

Body read_body(std::string_view text) {
  // Each parameter takes a line that repeats the kernel's name.
  constexpr std::size_t kMostStatements = 200;
  if (text.size() > 64 * kKiB) return Body::real;
  std::vector<std::vector<std::string_view>> statements(1);
  PtxLexer lexer(text);
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    if (token == ".loc") {
      lexer.skip_line();
    } else if (token == ";") {
      statements.emplace_back();
      if (statements.size() > kMostStatements) return Body::real;
    } else if (token != "{" && token != "}") {
      statements.back().push_back(token);
    }
  }
  return ptx_body(statements);
}

// Returns false if the text stops inside a declaration or a body.
bool read_declarations(std::string_view text, Code& code) {
  PtxLexer lexer(text);
  std::optional<std::string_view> kernel;
  bool in_function = false;
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    if (token == ".extern") code.linkage.needed.push_back(declared_name(lexer));
    if (token == ".visible" || token == ".weak")
      code.linkage.defined.push_back(declared_name(lexer));
    if (token == ".entry") kernel = lexer.next();
    if (token == ".func") in_function = true;
    if (token == "{") {
      if (kernel) code.kernels.push_back({.name = *kernel});
      code.has_functions = code.has_functions || in_function;
      const std::string_view body = lexer.rest();
      if (!lexer.skip_block()) return false;
      if (kernel) {
        const std::size_t length = body.size() - lexer.rest().size();
        code.kernels.back() = {.name = *kernel,
                               .body = read_body(body.substr(0, length)),
                               .start = text.size() - body.size(),
                               .length = length};
      }
    }
    if (token == "{" || token == ";") {
      kernel.reset();
      in_function = false;
    }
  }
  return !kernel && !in_function;
}

}  // namespace

bool is_ptx(Bytes start) {
  PtxLexer lexer(start.text());
  return lexer.next() == ".version" && Version::parse(lexer.next());
}

std::optional<Image> describe_ptx(Bytes start) {
  PtxLexer lexer(start.text());
  if (lexer.next() != ".version") return std::nullopt;
  Image image;
  image.kind = ImageKind::ptx;
  image.ptx_isa = Version::parse(lexer.next());
  if (!image.ptx_isa || lexer.next() != ".target") return std::nullopt;
  std::optional<Target> target;
  do {
    const std::string_view word = lexer.next();
    if (!target) target = parse_target(word);
    image.debug = image.debug || word == "debug";
  } while (lexer.next() == ",");
  if (!target) return std::nullopt;
  image.target = *target;
  return image;
}

Code read_ptx(Bytes ptx) {
  const std::optional<Image> described = describe_ptx(ptx);
  if (!described) throw InputError("the PTX does not start with a valid .version and .target");
  Code code{described->target};
  const std::string_view text = ptx.text();
  if (!read_declarations(text.substr(0, text.find('\0')), code)) {
    throw InputError("the PTX stops inside a function: cut short or corrupt");
  }
  for (Kernel& kernel : code.kernels) {
    if (described->debug) kernel.body = Body::unknown;
  }
  return code;
}

bool ptx_start_shows_kernel(Bytes start) {
  Code code;
  if (describe_ptx(start)) read_declarations(start.text(), code);
  return !code.kernels.empty();
}

}  // namespace gpuship::nvidia
