#pragma once

#include <deque>
#include <vector>

#include "model/inventory.h"

namespace gpuship::compat {

// The input's binaries with kpack undone: a library whose code was moved out gets its images back
// from the archives on its search path, and archives that no library refers to become one binary.
// The changed copies are kept in `store`.
std::vector<const Binary*> rejoin_kpack(const Inventory& inventory, std::deque<Binary>& store);

}  // namespace gpuship::compat
