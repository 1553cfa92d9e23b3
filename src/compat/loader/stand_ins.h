#pragma once

#include "compat/catalog/catalog.h"
#include "compat/loader/process.h"

namespace gpuship::loader {

// Says, in the faults of a loaded object, what is there in place of what it lacks: another major
// version, or a copy that would do. Adds the faults of what it opens by name or delays.
void look_for_stand_ins(Process& process, std::size_t object, const FindByHand& by_hand,
                        const Inventory& input, Finder& finder, const catalog::Catalog& catalog);

}  // namespace gpuship::loader
