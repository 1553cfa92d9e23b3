#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"

// What one relocatable image defines and needs, and which of its symbols uses which.
namespace gpuship::nvidia {

struct Symbol {
  enum class Kind : std::uint8_t { other, kernel, function, variable };
  enum class Binding : std::uint8_t { local, weak, global };

  std::string name;
  Kind kind = Kind::other;
  Binding binding = Binding::local;
  bool defined = false;
  bool address_taken = false;
  bool calls_indirectly = false;
  std::uint64_t bytes = 0;  // of a variable; 0 if its declaration leaves that open
  // Both are 0 where there is none, or it is not known until PTX is compiled.
  std::uint32_t registers = 0;
  std::uint32_t register_limit = 0;
  // Indexes of the same image's symbols: the functions that it calls, and the variables it names.
  std::vector<std::uint32_t> uses;

  bool exported() const { return defined && binding != Binding::local && kind != Kind::other; }
};

struct Symbols {
  std::vector<Symbol> all;
  unsigned virtual_sm = 0;  // that a cubin was compiled from, if it says
  bool relocatable = true;
  bool shows_taken_addresses = true;  // false for a cubin without a call graph
};

Symbols read_cubin_symbols(Bytes cubin);
Symbols read_ptx_symbols(Bytes ptx);

}  // namespace gpuship::nvidia
