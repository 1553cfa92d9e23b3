#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// What the model of the loader found, as plain data.
namespace gpuship::loader {

// How a library was come by.
enum class Route : std::uint8_t { run_path, library_path, system, by_hand };

// One thing that a file lacks.
struct Fault {
  enum class Kind : std::uint8_t {
    missing,
    off_path,  // it is in the input, and nothing shows that it gets loaded
    by_hand,   // it takes what a package that it relies on can have loaded first
    undefined,
    too_old,  // the C or C++ runtime lacks a version
  };

  Kind kind = Kind::missing;
  std::string file;
  std::string library;  // the name that is asked for, or that of the one that should have a symbol
  std::string found;    // the path of that library, or of another major version in its place
  Route route = Route::run_path;
  std::string version;               // of the symbols
  bool lacks_version = false;        // the library has no such version at all
  std::string newest;                // that is there of that series, for one that is too old
  std::vector<std::string> symbols;  // in the order in which the loader comes to them
  std::string better_copy;           // the path of a library of that name that lacks none of them
  std::string of_other_string_abi;   // one of the symbols, if that is why it is not there
  bool certain = true;               // and not something that the system may supply unseen
  bool deferred = false;             // it is opened by name or delayed, and fails only at the call

  bool stops_loading() const {
    return certain && !deferred && kind != Kind::off_path && kind != Kind::by_hand;
  }
  auto operator<=>(const Fault&) const = default;
};

struct LoadedFile {
  std::vector<std::size_t> faults;  // its own and those of all that it brings in
  bool is_root = false;   // it was loaded for its own sake, and not for a file that links it
  bool uses_gpu = false;  // it or what it links has GPU code
};

struct Loading {
  bool modelled = false;
  std::vector<Fault> faults;
  std::map<std::string, LoadedFile, std::less<>> files;  // of the input, by path
};

}  // namespace gpuship::loader
