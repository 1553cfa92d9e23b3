#include "commands/abi/probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpuship::abi {
namespace {

constexpr unsigned kMostTimeouts = 2;
constexpr std::size_t kMostFloats = 3;
constexpr std::size_t kTrials = 3;

bool is_float(std::string_view parameter) {
  return parameter == "float" || parameter == "double";
}

std::string_view passed_type(std::string_view parameter) {
  strip_suffix(parameter, " const&");
  return parameter;
}

bool can_be_called(const std::vector<std::string>& parameters, const Enum& type,
                   const Index& index) {
  const auto is_subject = [&](const std::string& each) { return is_parameter_of(each, type); };
  const auto is_simple = [&](const std::string& each) {
    return is_integer(each) || is_float(each) || index.is_header_enum(passed_type(each));
  };
  const auto floats = static_cast<std::size_t>(std::ranges::count_if(parameters, is_float));
  return std::ranges::count_if(parameters, is_subject) == 1 &&
         std::ranges::all_of(parameters, is_simple) && floats <= kMostFloats &&
         parameters.size() - floats <= kMostArguments;
}

// Floats travel in registers of their own, where the caller leaves zeros.
std::vector<Argument> arguments_for(const std::vector<std::string>& parameters, const Enum& type,
                                    std::int64_t value, std::int64_t others) {
  std::vector<Argument> arguments;
  for (const std::string& each : parameters) {
    if (!is_float(each))
      arguments.push_back({is_parameter_of(each, type) ? value : others, each.ends_with('&')});
  }
  return arguments;
}

}  // namespace

std::string Sweep::call_text(std::int64_t value) const {
  std::vector<std::string> shown = arguments;
  std::ranges::replace(shown, std::string(), std::to_string(value));
  return fmt::format("{}({})", function, join(shown, ", "));
}

bool is_parameter_of(std::string_view parameter, const Enum& type) {
  return passed_type(parameter) == type.name();
}

bool is_integer(std::string_view parameter) {
  constexpr std::array<std::string_view, 6> kTypes = {"bool", "char", "short",
                                                      "int",  "long", "long long"};
  parameter = passed_type(parameter);
  if (!strip_prefix(parameter, "unsigned ")) strip_prefix(parameter, "signed ");
  return std::ranges::count(kTypes, parameter) > 0;
}

std::vector<Function> functions_taking(const Enum& type, const Header& header, const Index& index) {
  std::vector<Function> found = index.functions_naming(last_name(type.name()));
  std::erase_if(found, [&](const Function& function) {
    return !function.parameters || !can_be_called(*function.parameters, type, index);
  });
  std::set<std::string> declared_symbols;
  for (const Declaration& declared : header.functions_of(type)) {
    if (!declared.only_parameter || std::ranges::count(declared.first, "&") > 0) continue;
    const std::string symbol(last_name(declared.name));
    if (!declared_symbols.insert(symbol).second) continue;
    for (Function& function : index.functions_naming(symbol)) {
      function.parameters = {{type.name()}};
      if (function.symbol == symbol) found.push_back(std::move(function));
    }
  }
  return found;
}

Callable with_return_kind(Callable callable, const std::vector<std::vector<Argument>>& trials,
                          const Caller& caller) {
  // Writing the result through a pointer that it was not given is a crash.
  const auto crashes = [&](const std::vector<Argument>& arguments) {
    return caller.call(callable, arguments).crashed();
  };
  if (!callable.returns_in_memory)
    callable.returns_in_memory = std::ranges::all_of(trials, crashes);
  return callable;
}

std::vector<Sweep> sweep(const Function& function, const Callable& callable, const Enum& type,
                         const Caller& caller) {
  const std::vector<std::string> parameters = function.parameters.value_or(Words());
  std::vector<std::vector<Argument>> trials;
  for (const Enumerator& each : type.enumerators) {
    if (trials.size() < kTrials) trials.push_back(arguments_for(parameters, type, each.value, 0));
  }
  const Callable settled = with_return_kind(callable, trials, caller);

  std::vector<Sweep> sweeps;
  unsigned timeouts = 0;
  for (std::int64_t others = 0; others < (trials.front().size() > 1 ? 2 : 1); ++others) {
    Sweep& each = sweeps.emplace_back(function.name, function.member);
    for (const std::string& parameter : parameters) {
      const std::string other = is_float(parameter) ? "0" : std::to_string(others);
      each.arguments.push_back(is_parameter_of(parameter, type) ? "" : other);
    }
    const auto ask = [&](std::int64_t value, std::map<std::int64_t, Answer>& answers) {
      if (timeouts >= kMostTimeouts) return;
      answers[value] = caller.call(settled, arguments_for(parameters, type, value, others));
      if (answers[value].end == Answer::End::timed_out) ++timeouts;
    };
    for (const std::int64_t value : values_to_try(type)) ask(value, each.answers);
    for (const std::int64_t value : far_values(type)) ask(value, each.far);
  }
  return sweeps;
}

}  // namespace gpuship::abi
