#pragma once

#include <map>
#include <string>
#include <vector>

#include "compat/catalog/catalog.h"
#include "compat/loader/fault.h"
#include "compat/loader/search.h"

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
  Loading loading;
};

// One closure for each of `search.inputs`. The loader is modelled for those that have symbols, if
// they are installed or the search asks for it.
std::vector<Closure> follow(const Search& search, const catalog::Catalog& catalog);

}  // namespace gpuship::loader
