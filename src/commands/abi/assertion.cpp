#include "commands/abi/assertion.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "commands/abi/probe.h"

namespace gpuship::abi {
namespace {

using Kind = Operand::Kind;
constexpr std::size_t kMostShown = 4;

std::optional<std::int64_t> parse_integer(std::string_view text) {
  const bool negative = strip_prefix(text, "-");
  const bool hex = strip_prefix(text, "0x") || strip_prefix(text, "0X");
  const auto number = parse_number(text, hex ? 16 : 10);
  if (!number) return std::nullopt;
  return static_cast<std::int64_t>(negative ? 0 - *number : *number);
}

// Chip::Yew, ns::Chip::Yew or Yew; and ns::Yew, as an unscoped enum allows.
bool spells(std::string_view typed, const Enumerator& enumerator, const Enum& type) {
  return std::ranges::any_of(type.names, [&](const std::string& name) {
    const std::string scope = name.substr(0, name.size() - last_name(name).size());
    return is_called(name + "::" + enumerator.name, typed) ||
           is_called(scope + enumerator.name, typed);
  });
}

Operand parse_enumerator(std::string_view typed, const Header& header) {
  std::vector<Operand> found;
  Words names;
  Words known;
  for (const Enum& type : header.enums) {
    for (const Enumerator& each : type.enumerators) {
      known.push_back(each.name);
      if (!spells(typed, each, type)) continue;
      found.push_back({Kind::enumerator, each.value, "", &type, &each});
      names.push_back(type.name() + "::" + each.name);
    }
  }
  if (found.size() == 1) return found.front();
  if (found.size() > 1) throw InputError("{} may be {}", typed, in_words(names, kMostShown));
  const auto close = nearest(last_name(typed), known);
  throw InputError("the header has no enumerator \"{}\"{}", typed,
                   close && *close != last_name(typed) ? "; did you mean " + *close + "?" : "");
}

Operand parse_operand(std::string_view text, const Header& header) {
  text = trim(text);
  const std::string word = lower_case(text);
  if (text.empty()) throw InputError("a value is missing");
  if (const auto number = parse_integer(text)) return {Kind::integer, *number};
  if (text.size() >= 2 && text.front() == text.back() && contains("\"'", text.substr(0, 1)))
    return {Kind::text, 0, std::string(text.substr(1, text.size() - 2))};
  if (text == "true" || text == "false") return {Kind::boolean, word == "true" ? 1 : 0};
  if (text == "throws") return {Kind::throws};
  if (!is_letter(text.front()) && text.front() != '_' && text.front() != ':')
    throw InputError("{} is no integer, true, false, enumerator or \"text\"", text);
  return parse_enumerator(text, header);
}

bool fits(const Function& function, const std::vector<Operand>& arguments) {
  if (!function.parameters) return true;
  return std::ranges::equal(
      *function.parameters, arguments, [](const std::string& parameter, const Operand& argument) {
        return is_integer(parameter) ||
               (argument.type != nullptr && is_parameter_of(parameter, *argument.type));
      });
}

std::string signature(const Function& function) {
  return fmt::format("{}({})", function.name, join(function.parameters.value_or(Words()), ", "));
}

[[noreturn]] void refuse_unknown(std::string_view name, const std::vector<Member>& members) {
  Words known;
  for (const Function& function : functions_with(last_name(name).substr(0, 2), members))
    known.emplace_back(last_name(function.name));
  const auto close = nearest(last_name(name), known);
  throw InputError("the library offers no function \"{}\"{}", name,
                   close && *close != last_name(name) ? "; did you mean " + *close + "?" : "");
}

Function find_function(std::string_view name, const std::vector<Operand>& arguments,
                       const std::vector<Member>& members) {
  std::vector<Function> named = functions_with(last_name(name), members);
  std::erase_if(named, [&](const Function& each) { return !is_called(each.name, name); });
  if (named.empty()) refuse_unknown(name, members);
  Words all;
  for (const Function& each : named) add_once(all, signature(each));
  std::erase_if(named, [&](const Function& each) { return !fits(each, arguments); });
  if (named.empty()) {
    throw InputError("the arguments do not fit {}; only enums and integers can be passed",
                     in_words(all, kMostShown));
  }
  // An overload for the enum itself is meant before one for an integer.
  const auto integers = [](const Function& each) {
    return std::ranges::count_if(each.parameters.value_or(Words()), is_integer);
  };
  std::ranges::stable_sort(named, {}, integers);
  if (named.size() > 1 && integers(named[0]) == integers(named[1]) &&
      named[0].symbol != named[1].symbol)
    throw InputError("it may mean {} or {}", signature(named[0]), signature(named[1]));
  return named.front();
}

Assertion parse(const std::string& typed, const Header& header,
                const std::vector<Member>& members) {
  const std::string_view text = typed;
  const std::size_t open = text.find('(');
  const std::size_t close = text.find(')');
  std::string_view rest = close == std::string_view::npos ? "" : trim(text.substr(close + 1));
  if (open > close || trim(text.substr(0, open)).empty() || !strip_prefix(rest, "="))
    throw InputError("write it as function(Enum::Name)=answer");
  strip_prefix(rest, "=");

  Assertion assertion{.typed = std::string(trim(text)), .expected = parse_operand(rest, header)};
  bool has_enumerator = assertion.expected.kind == Kind::enumerator;
  for (const std::string_view each : split(trim(text.substr(open + 1, close - open - 1)), ",")) {
    const Operand& argument = assertion.arguments.emplace_back(parse_operand(each, header));
    if (argument.kind > Kind::enumerator) throw InputError("only enums and integers can be passed");
    has_enumerator = has_enumerator || argument.kind == Kind::enumerator;
  }
  if (!has_enumerator) throw InputError("it names no enumerator, so it says nothing of the header");
  if (assertion.arguments.size() > kMostArguments)
    throw InputError("at most {} arguments can be passed", kMostArguments);
  assertion.function = find_function(trim(text.substr(0, open)), assertion.arguments, members);
  return assertion;
}

// Only as many bits of a register count as the return type has, and the symbol does not give it.
bool meets(const Answer& answer, const Operand& expected) {
  if (expected.kind == Kind::throws) return answer.end == Answer::End::threw;
  if (expected.kind == Kind::text) return answer.returned_text() && answer.text == expected.text;
  if (!answer.returned()) return false;
  const auto differences = static_cast<std::uint64_t>(answer.number ^ expected.value);
  const unsigned bytes = width_of(expected);
  return bytes >= sizeof(differences) ? differences == 0
                                      : differences % (std::uint64_t{1} << (bytes * 8)) == 0;
}

std::vector<Argument> arguments_of(const Assertion& assertion) {
  std::vector<Argument> arguments;
  const Words parameters = assertion.function.parameters.value_or(Words());
  for (const Operand& each : assertion.arguments) {
    const bool by_reference = !parameters.empty() && parameters[arguments.size()].ends_with('&');
    arguments.push_back({each.value, by_reference});
  }
  return arguments;
}

// The values that give the expected answer in the place of one argument.
std::vector<std::int64_t> values_that_meet(const Assertion& assertion, std::size_t index,
                                           const Callable& callable, const Caller& caller) {
  std::vector<Argument> arguments = arguments_of(assertion);
  std::vector<std::int64_t> values;
  for (const std::int64_t value : values_to_try(*assertion.arguments[index].type)) {
    arguments[index].value = value;
    const Answer answer = caller.call(callable, arguments);
    if (answer.end == Answer::End::timed_out) break;
    if (meets(answer, assertion.expected)) values.push_back(value);
  }
  return values;
}

}  // namespace

unsigned width_of(const Operand& expected) {
  if (expected.kind == Kind::boolean) return 1;
  if (expected.type != nullptr && expected.type->bytes > 0) return expected.type->bytes;
  return std::in_range<std::int32_t>(expected.value) || std::in_range<std::uint32_t>(expected.value)
             ? 4
             : 8;
}

Assertion parse_assertion(const std::string& typed, const Header& header,
                          const std::vector<Member>& members) {
  try {
    return parse(typed, header, members);
  } catch (const InputError& error) {
    throw CommandError("--assert {}: {}", typed, error.what());
  }
}

std::vector<Clue> test(Assertion& assertion, const Callable& callable, const Caller& caller) {
  const std::vector<Argument> arguments = arguments_of(assertion);
  Callable settled = callable;
  if (assertion.expected.kind == Kind::text)
    settled = with_return_kind(callable, {arguments}, caller);
  assertion.answer = caller.call(settled, arguments);
  // A crash may come of a missing library or a method without its object, and proves nothing.
  assertion.ran = !assertion.answer.crashed() && assertion.answer.end != Answer::End::timed_out;
  assertion.holds = meets(assertion.answer, assertion.expected);
  if (!assertion.ran) return {};

  Clue model{.state = assertion.holds ? State::confirmed : State::drift,
             .method = Method::assertion,
             .path = assertion.function.member->path,
             .evidence = assertion.holds ? assertion.typed
                                         : fmt::format("{} fails: it {}", assertion.typed,
                                                       assertion.answer.in_words())};
  std::vector<Clue> clues;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    model.enumerator = assertion.arguments[index].enumerator;
    if (model.enumerator == nullptr) continue;
    Clue& clue = clues.emplace_back(model);
    std::vector<std::int64_t> values = values_that_meet(assertion, index, settled, caller);
    if (!assertion.holds && values.size() == 1) clue.library_value = values.front();
    const bool always = values.size() == values_to_try(*assertion.arguments[index].type).size();
    std::erase(values, model.enumerator->value);
    if (!assertion.holds || values.empty()) continue;
    clue.state = State::unverified;
    clue.narrows = !always;
    clue.evidence += fmt::format(" also holds for the value {}", values.front());
  }
  model.enumerator = assertion.expected.enumerator;
  if (model.enumerator != nullptr) clues.push_back(model);
  return clues;
}

}  // namespace gpuship::abi
