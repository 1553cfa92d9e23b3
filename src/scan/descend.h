#pragma once

#include <string>
#include <vector>

#include "base/work.h"
#include "scan/contents.h"
#include "scan/scan.h"

namespace gpuship::scan {

// Everything in one file on disk, through any archives nested in it. `asked_for` says that the
// user named this file rather than a folder above it.
Contents descend(const std::string& path, bool asked_for, const Buffer& file,
                 const Options& options, NamePool& names, const Work& work);

}  // namespace gpuship::scan
