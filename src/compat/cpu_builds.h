#pragma once

#include <vector>

#include "compat/catalog/catalog.h"

namespace gpuship::compat {

// The installed frameworks that declare no toolkit, and whose first library links no GPU runtime.
std::vector<const Package*> find_cpu_builds(const Inventory& inventory, const Owners& owners,
                                            const catalog::Catalog& catalog);

}  // namespace gpuship::compat
