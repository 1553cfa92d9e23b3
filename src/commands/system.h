#pragma once

#include "base/thread_pool.h"
#include "commands/environment.h"
#include "compat/catalog/catalog.h"
#include "scan/scan.h"

namespace gpuship {

// What the loader goes by on this machine, for a program that this shell starts.
System this_system(const Environment& environment);

// They read no more than verdicts on these GPUs need, and point into their arguments.
scan::Options options_for_verdicts(const Limits& limits, const std::vector<Device>& gpus,
                                   const catalog::Catalog& catalog);

// As a Python that this shell starts would find it. Throws CommandError.
Inventory scan_environment(const Environment& environment, const scan::Options& options,
                           ThreadPool& pool);

}  // namespace gpuship
