#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/library.h"

// Libraries of one package that differ by CUDA, ROCm or FFmpeg version, or by chip.
namespace gpuship::compat {

struct Alternative {
  std::string set;                 // its path with * for what differs; empty if it is in no set
  std::optional<Version> toolkit;  // that its path names
  bool names_minor = false;

  // Packages take the library for the very release that is installed, or else one for its major
  // version. 0 is the closest.
  unsigned distance_from(Version installed) const {
    if (!toolkit || toolkit->major != installed.major) return 2;
    return names_minor && toolkit != installed ? 1 : 0;
  }
};

// One for each library.
std::vector<Alternative> find_alternatives(const std::vector<Library>& libraries,
                                           const catalog::Catalog& catalog);

}  // namespace gpuship::compat
