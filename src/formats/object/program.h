#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "model/symbols.h"

namespace gpuship::object {

// A host file, as far as finding GPU code goes: the same for ELF, PE and COFF.
struct Program {
  enum class Kind : std::uint8_t { library, executable, object };

  struct Section {
    std::string_view name;  // whole, where PE cut a well-known one to eight characters
    Bytes content;
    bool data = false;   // may hold whatever the programmer embedded
    bool names = false;  // holds the names of functions that the file calls
    bool instructions = false;
  };

  // The file offset that each 8-byte pointer at `fields` in a section leads to, wherever the format
  // keeps its value. Nothing for one that leaves the file.
  using FollowPointers = std::function<std::vector<std::optional<std::uint64_t>>(
      std::size_t section, const std::vector<std::uint64_t>& fields)>;

  Kind kind = Kind::library;
  std::string cpu;
  bool windows = false;
  std::vector<Section> sections;
  std::vector<std::string> needed;
  FollowPointers follow_pointers;

  std::vector<std::string> delayed;  // imports that Windows loads at the first call
  std::string soname;
  std::string rpath;
  std::string runpath;
  Bytes file;                      // all of it, for ELF
  std::uint64_t symbol_bytes = 0;  // of its symbol table and debug data, for ELF
  std::string why_unloadable;
  std::string_view compatibility_note;  // of a forward-compatible libcuda

  // Of a library or an executable. They throw InputError.
  std::function<std::vector<VersionNeed>()> version_needs;
  std::function<Symbols()> symbols;
};

Program read_elf_program(Bytes file);

// Windows programs (PE) and objects (COFF), after Microsoft's "PE Format".
bool is_pe(Bytes start);
bool is_coff(Bytes start);
Program read_coff_program(Bytes file);

}  // namespace gpuship::object
