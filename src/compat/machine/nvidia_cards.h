#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/version.h"

namespace gpuship::machine {

struct NvidiaCard {
  std::string name;
  unsigned sm = 0;
  std::optional<unsigned> architecture;  // NVML's number
  std::string driver;
  std::optional<Version> cuda;  // of the libcuda that programs get
};

// If there are none, `failures` gets what each source said. Throws CommandError for a card that is
// there but cannot be described, since a check without it would pass too easily.
std::vector<NvidiaCard> nvidia_cards(std::vector<std::string>& failures);

}  // namespace gpuship::machine
