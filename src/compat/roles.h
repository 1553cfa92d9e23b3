#pragma once

#include <cstdint>
#include <vector>

#include "compat/library.h"

// Step 2 of a verdict: how much each file matters to the whole.
namespace gpuship::compat {

enum class FileRole : std::uint8_t {
  required,  // the driver is given its modules whenever it loads
  // Loose files for one target each, of which host code picks the one that fits.
  alternative,
  // The same beside a required file of that vendor, where they may be extras or test data.
  optional,
  host_picked,  // only its own host code hands code to the driver
};

// One for each library.
std::vector<FileRole> roles_of(const std::vector<Library>& libraries);

}  // namespace gpuship::compat
