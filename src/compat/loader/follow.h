#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/inventory.h"

// Follows what programs link and open, the way their loader would. docs/dependencies.md has the
// order of the search.
namespace gpuship::loader {

struct Dependency {
  std::vector<std::string> users;  // paths, from a file of the input to the one that names it
  bool linked = true;              // all the way from the input; else something opens it
  std::string opener;              // its last user, if that opens it and is itself linked
  bool inside = false;             // it is part of the input
};

struct Unresolved {
  std::string name;
  std::string user;
  bool opened = false;
};

struct Closure {
  bool followed = false;
  std::map<std::string, Dependency> dependencies;  // by path
  std::vector<Unresolved> unresolved;              // libraries known for GPU code first
  // Of the libraries outside the input.
  std::vector<Binary> binaries;
  std::vector<Remark> remarks;
};

struct Search {
  std::vector<std::string> prefixes;  // folders and packages
  const std::vector<Inventory>* inputs = nullptr;
  std::function<Inventory(const std::string& path)> scan;
};

// Looks no further than the input, to say what it lacks.
Closure look_inside(const Inventory& input);

// One closure for each of `search.inputs`.
std::vector<Closure> follow(const Search& search);

}  // namespace gpuship::loader
