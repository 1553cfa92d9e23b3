#include "commands/abi/emit_test.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/source_text.h"
#include "base/text.h"
#include "formats/codec/digest.h"
#include "source/source.h"

namespace gpuship::abi {
namespace {

using Kind = Operand::Kind;

std::string in_source(const Operand& operand) {
  if (operand.kind == Kind::enumerator) return operand.type->in_source(*operand.enumerator);
  if (operand.kind == Kind::boolean) return operand.value != 0 ? "true" : "false";
  return operand.kind == Kind::text ? string_literal(operand.text) : std::to_string(operand.value);
}

std::string type_of(const Operand& operand) {
  if (operand.kind == Kind::enumerator) return fmt::format("decltype({})", in_source(operand));
  if (operand.kind == Kind::boolean) return "bool";
  if (width_of(operand) > sizeof(int)) return "long long";
  return operand.value > INT32_MAX ? "unsigned" : "int";
}

std::string return_type(const Assertion& assertion) {
  const Answer::End end = assertion.answer.end;
  if (end == Answer::End::string || contains(assertion.function.symbol, "B5cxx11"))
    return "std::string";
  if (assertion.expected.kind == Kind::throws) return "void";
  if (assertion.expected.kind != Kind::text) return type_of(assertion.expected);
  return end == Answer::End::view ? "std::string_view" : "const char*";
}

std::string test_of(const Assertion& assertion, std::size_t number) {
  Words types;
  Words arguments;
  for (const Operand& each : assertion.arguments) {
    types.push_back(type_of(each));
    arguments.push_back(in_source(each));
  }
  const std::string name = fmt::format("library_function_{}", number);
  const std::string call = fmt::format("{}({})", name, join(arguments, ", "));
  std::string check = fmt::format("EXPECT_EQ({}, {});", call, in_source(assertion.expected));
  if (assertion.expected.kind == Kind::throws) check = fmt::format("EXPECT_ANY_THROW({});", call);
  if (assertion.expected.kind == Kind::text)
    check = fmt::format("EXPECT_EQ(std::string({}), {});", call, in_source(assertion.expected));
  return fmt::format(
      "\n// {}\n{} {}({}) __asm__(\"{}\");\n\nTEST(PrebuiltAbi, Answer{}) {{\n  {}\n}}\n",
      comment_text(assertion.typed), return_type(assertion), name,
      join(assertion.function.parameters.value_or(types), ", "), assertion.function.symbol, number,
      check);
}

std::string pins_of(const Result& result, std::set<std::string>& names) {
  std::string checks;
  for (const Clue& clue : result.values) {
    if (!clue.library_value || clue.state < State::confirmed) continue;
    checks += fmt::format("  EXPECT_EQ(static_cast<long long>({}), {}{});\n",
                          result.type->in_source(*clue.enumerator),
                          *clue.library_value == INT64_MIN ? "-1 - " : "",
                          *clue.library_value == INT64_MIN ? INT64_MAX : *clue.library_value);
  }
  if (checks.empty()) return "";
  std::string name = "ValuesOf";
  std::ranges::copy_if(last_name(result.type->name()), std::back_inserter(name), is_alphanumeric);
  if (!names.insert(name).second) names.insert(name += std::to_string(names.size()));
  return fmt::format("\nTEST(PrebuiltAbi, {}) {{\n{}}}\n", name, checks);
}

}  // namespace

std::string test_source(const Report& report, const Header& header, const Words& libraries) {
  std::string tests;
  for (std::size_t index = 0; index < report.assertions.size(); ++index)
    tests += test_of(report.assertions[index], index + 1);
  std::set<std::string> names;
  for (const Result& result : report.results) tests += pins_of(result, names);
  if (tests.empty())
    throw CommandError("--emit-test has nothing to write; state an answer with --assert");

  std::string source =
      "// Written by `gpuship abi`. Link it with GoogleTest and the library; it needs no GPU.\n"
      "// It calls the library's own functions by symbol. Use no inline function of the header\n"
      "// here: the linker may put it in the place of the library's copy, which hides a drift.\n"
      "// Write it again when the library changes. These had the SHA-256:\n";
  for (const std::string& path : libraries) {
    if (is_file(path))
      source += fmt::format("//   {}  {}\n", codec::sha256_in_hex(source::read_file(path).bytes()),
                            comment_text(base_name(path)));
  }
  source += "#include <gtest/gtest.h>\n\n#include <string>\n\n";
  for (const std::string& path : header.paths) {
    if (path.find_first_of("\"\r\n") != std::string::npos)
      throw CommandError("--emit-test: {} cannot stand in an #include", path);
    source += fmt::format("#include \"{}\"\n", path);
  }
  return source + tests;
}

}  // namespace gpuship::abi
