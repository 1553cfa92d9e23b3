#pragma once

#include <string>
#include <vector>

#include "base/work.h"
#include "model/inventory.h"
#include "scan/contents.h"
#include "scan/identify.h"
#include "scan/scan.h"

namespace gpuship::scan {

// A binary's modules, from headers alone; it has none if the file holds no GPU code. Anything
// else worth saying about the file is added to `contents`.
Binary read_binary(FileKind kind, Bytes file, const std::string& path, const Options& options,
                   const Work& work, Contents& contents);

}  // namespace gpuship::scan
