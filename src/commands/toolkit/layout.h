#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/toolkit/members.h"
#include "compat/catalog/builds.h"

namespace gpuship::toolkit {

// Where the members of one package go. A change here needs a new kLayoutVersion.
struct Layout {
  const catalog::Platform& platform;
  Version cuda;
  Packaging packaging;
  std::string component;
  std::vector<std::string> from_installer;  // the components to take of one
  std::string library_variant;              // the "12" of lib/12, in cuTENSOR up to 2.2

  // Below the toolkit's folder; nothing for what is no part of a toolkit. `name` is normalised.
  // Throws InputError for a package of another release.
  std::optional<std::string> place_of(std::string_view name) const;
};

// Without "./", and with slashes. Throws InputError if it would leave the folder.
std::string confined(std::string_view name);

// The N of the lib/N that is for this CUDA release, if `names` have such folders.
std::string library_variant_in(const std::vector<std::string>& names, Version cuda);

}  // namespace gpuship::toolkit
