#pragma once

#include "base/thread_pool.h"
#include "scan/contents.h"

namespace gpuship::scan {

// Finds the package of each file, and how each package's Python source uses its libraries.
void find_packages(Contents& contents, bool with_all_files, ThreadPool& pool, Inventory& inventory);

}  // namespace gpuship::scan
