#pragma once

#include <vector>

#include "compat/facts.h"

namespace gpuship::compat {

// For each part of a CUDA library, whether it went into a device link or not.
std::vector<Outcome> outcomes_through_links(const Library& library, const Device& device,
                                            const catalog::Catalog& catalog);

}  // namespace gpuship::compat
