#pragma once

#include "commands/plan/support.h"
#include "compat/nvlink/inputs.h"

namespace gpuship::plan {

// What a library's files serve: the GPUs on which `check` finds no error, and for which its
// archives link. `inventories` has the one input, as `collector` saw it. Throws CommandError.
Support measure_support(const std::vector<Inventory>& inventories,
                        const nvlink::Collector& collector, std::optional<Version> nvlink,
                        const catalog::Catalog& catalog);

}  // namespace gpuship::plan
