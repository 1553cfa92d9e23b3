#pragma once

#include <string>
#include <vector>

#include "scan/contents.h"
#include "source/release.h"

// What was found in a file that is not on this machine gets the paths that it would have somewhere.
namespace gpuship::scan {

// For all whose path starts with `from`.
void move_paths(Contents& contents, const std::string& from, const std::string& to);

// What the paths of installed files start with.
struct Scheme {
  std::string prefix;
  std::string site;  // site-packages
};

// As an installer would leave them. `parts` are of the releases' files, each under its name, and a
// later one's file replaces an earlier one's.
Contents install(std::vector<Contents> parts, const std::vector<source::Release>& releases,
                 const Scheme& scheme);

}  // namespace gpuship::scan
