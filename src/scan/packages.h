#pragma once

#include <string_view>

#include "base/thread_pool.h"
#include "scan/contents.h"

namespace gpuship::scan {

// METADATA, RECORD, a file in conda-meta, or a part of dpkg's database.
bool is_package_record(std::string_view path);

// Finds the package of each file, and how each package's Python source uses its libraries.
std::vector<Package> find_packages(Contents& contents, ThreadPool& pool);

}  // namespace gpuship::scan
