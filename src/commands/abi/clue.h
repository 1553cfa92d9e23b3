#pragma once

#include <optional>

#include "commands/abi/enums.h"

namespace gpuship::abi {

// A later one overrules an earlier one.
enum class State : std::uint8_t { unverified, doubtful, confirmed, drift };
enum class Method : std::uint8_t { none, dwarf, probe, assertion };

// What one piece of evidence says about one of the header's enumerators.
struct Clue {
  const Enumerator* enumerator = nullptr;
  State state = State::unverified;
  Method method = Method::none;
  std::string path;
  std::string library_name;                   // what the library means by the header's value
  std::optional<std::int64_t> library_value;  // its own value for the header's name
  std::string evidence;                       // a clause, where more needs saying
  bool narrows = false;  // an assertion holds for this value, and for some others too
};

// A value that only the library knows.
struct Extra {
  std::int64_t value = 0;
  std::string name;  // if known
  std::string path;
};

struct Evidence {
  std::vector<Clue> clues;
  std::vector<Extra> extras;
};

}  // namespace gpuship::abi
