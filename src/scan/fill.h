#pragma once

#include "base/thread_pool.h"
#include "scan/contents.h"
#include "scan/scan.h"

namespace gpuship::scan {

// What can be told only once all of an input's files have been seen: its images and its packages.
void fill_inventory(Contents contents, const Options& options, ThreadPool& pool,
                    Inventory& inventory);

}  // namespace gpuship::scan
