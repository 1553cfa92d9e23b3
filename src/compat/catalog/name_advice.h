#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compat/catalog/catalog.h"

// What to say of a GPU name that is refused. Users take what is offered, so a name is never
// corrected to another model, and a choice comes with the architecture of each.
namespace gpuship::catalog {

std::string advice_on_ambiguous(std::string_view typed, const std::vector<Device>& gpus,
                                const Catalog& catalog);

std::string advice_on_unknown(std::string_view typed, const Catalog& catalog);

}  // namespace gpuship::catalog
