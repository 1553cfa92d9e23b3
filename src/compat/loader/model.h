#pragma once

#include <map>
#include <string>

#include "compat/catalog/catalog.h"
#include "compat/loader/fault.h"
#include "compat/loader/finder.h"

// Loads each of an input's extensions and GPU programs in a process of its own, and runs nothing.
namespace gpuship::loader {

// What each library's name led to, by the file that needs it.
using Resolved = std::map<std::pair<const Loadable*, std::string>, Found>;

// It has installed packages, or is a container image.
bool is_installation(const Inventory& input);

// The input must have been scanned with its symbols.
Loading model_loading(const Inventory& input, const Search& search, Finder& finder,
                      const catalog::Catalog& catalog, Resolved& resolved);

}  // namespace gpuship::loader
