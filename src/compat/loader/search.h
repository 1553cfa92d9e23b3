#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/inventory.h"

namespace gpuship::loader {

// Where libraries may be looked for, beyond the input that needs them.
struct Search {
  const std::vector<Inventory>* inputs = nullptr;
  bool deps = false;                  // the user asked to follow them
  std::vector<std::string> prefixes;  // folders and packages
  System system;                      // for all that is not in a container image
  std::function<Inventory(const std::string& path)> scan;

  bool leaves_input() const { return deps || system.is_there; }
};

// A file's RPATH or RUNPATH, with $ORIGIN and its like filled in. `root` goes in front of the
// absolute ones.
std::vector<std::string> run_path_of(const Loadable& file, const std::string& origin,
                                     const std::string& root);

// The archive that absolute paths in this file are relative to; empty for a file on disk.
std::string archive_root_of(const Loadable& file);

// "site-packages!pkg/_C.so": it is not on the disk, and is judged as if it were installed there.
bool is_tried_in_folder(const Loadable& file);

// As if every archive were a folder; "." if the path names none.
std::string folder_of(std::string_view path);

}  // namespace gpuship::loader
