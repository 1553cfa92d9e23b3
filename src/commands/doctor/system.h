#pragma once

#include "base/thread_pool.h"
#include "model/inventory.h"

namespace gpuship::doctor {

// What the loader goes by on this machine, for a program that this shell starts.
System this_system();

// Triton takes the ptxas that a variable names in place of its own.
void apply_compiler_variables(Inventory& inventory, ThreadPool& pool);

}  // namespace gpuship::doctor
