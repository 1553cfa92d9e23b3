#pragma once

#include "commands/abi/caller.h"
#include "commands/abi/clue.h"
#include "commands/abi/header.h"

// A known answer, as in lanes(Chip::Yew)=256.
namespace gpuship::abi {

struct Operand {
  enum class Kind : std::uint8_t { integer, boolean, enumerator, text, throws };

  Kind kind = Kind::integer;
  std::int64_t value = 0;
  std::string text;
  const Enum* type = nullptr;
  const Enumerator* enumerator = nullptr;
};

// How many bytes of a returned number are compared with it.
unsigned width_of(const Operand& expected);

struct Assertion {
  std::string typed;
  Function function;
  std::vector<Operand> arguments;
  Operand expected;

  // Once it has run.
  bool ran = false;
  bool holds = false;
  Answer answer;
};

// Throws CommandError if it is malformed, or names what the header or the library does not have.
Assertion parse_assertion(const std::string& typed, const Header& header,
                          const std::vector<Member>& members);

// Makes the call, and returns a clue for each enumerator that the assertion names.
std::vector<Clue> test(Assertion& assertion, const Callable& callable, const Caller& caller);

}  // namespace gpuship::abi
