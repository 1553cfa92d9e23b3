#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

// What a Python module would load, read from its statements. None of it is run.
namespace gpuship::python {

// What stands between the start of a module or function and a statement. The strongest counts.
enum class Guard : std::uint8_t {
  none,
  rethrown,   // a `try` whose handlers all raise
  condition,  // an `if` that asks more than which system this is
  caught,
};

struct Mention {
  enum class Kind : std::uint8_t {
    import,    // "a.b" or "..a"; `from a import b` gives "a.b"
    call,      // the function's own name
    text,      // a string that could name a file, with * for each field of an f-string
    argument,  // the same, where it is all of an argument or of a list's item
  };

  Kind kind = Kind::import;
  std::string name;
  std::uint32_t line = 0;
  Guard guard = Guard::none;
  // The function that it is in, if any. One within a class or a function is kInnerFunction.
  std::string function;
};

inline constexpr std::string_view kInnerFunction = ".";

struct Source {
  std::vector<Mention> mentions;
  std::map<std::string, std::string> constants;  // strings that it assigns at its top level
};

// Strings are mentions only if `is_wanted`, where that is given.
using IsWanted = std::function<bool(std::string_view text)>;
Source read_source(Bytes file, const IsWanted& is_wanted = nullptr);

}  // namespace gpuship::python
