#pragma once

#include "commands/abi/caller.h"
#include "commands/abi/header.h"
#include "commands/abi/index.h"

namespace gpuship::abi {

// One function's answers for each value, with its other arguments held still.
struct Sweep {
  std::string function;
  const Member* member = nullptr;
  std::vector<std::string> arguments;  // the enum's is empty
  std::map<std::int64_t, Answer> answers;
  std::map<std::int64_t, Answer> far;

  // "lanes(4, 0)".
  std::string call_text(std::int64_t value) const;
};

// Whether a demangled parameter is `type`, by value or by constant reference.
bool is_parameter_of(std::string_view parameter, const Enum& type);
bool is_integer(std::string_view parameter);

// The functions that take `type` and, besides, only integers, enums and floats.
std::vector<Function> functions_taking(const Enum& type, const Header& header, const Index& index);

// Finds out how the function returns, for one whose symbol does not say.
Callable with_return_kind(Callable callable, const std::vector<std::vector<Argument>>& trials,
                          const Caller& caller);

// With the other arguments at 0, and again at 1.
std::vector<Sweep> sweep(const Function& function, const Callable& callable, const Enum& type,
                         const Caller& caller);

}  // namespace gpuship::abi
