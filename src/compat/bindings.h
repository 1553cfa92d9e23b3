#pragma once

#include <string>

#include "compat/catalog/catalog.h"
#include "model/inventory.h"

namespace gpuship::compat {

// For a package without GPU code: the CUDA build of a library that it requires, and that one of its
// files links or is named after. Empty if it has none, and so is not merely that library's
// bindings.
std::string bound_library(const Inventory& inventory, const catalog::Catalog& catalog);

}  // namespace gpuship::compat
