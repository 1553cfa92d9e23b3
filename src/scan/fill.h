#pragma once

#include "base/thread_pool.h"
#include "scan/contents.h"

namespace gpuship::scan {

// What can be told only once all of an input's files have been seen: its images and its packages.
void fill_inventory(Contents contents, ThreadPool& pool, Inventory& inventory);

}  // namespace gpuship::scan
