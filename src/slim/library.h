#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/splice.h"
#include "slim/options.h"
#include "slim/report.h"

namespace gpuship::slim {

// Writes the content somewhere, and returns what it reads back from there.
using Store = std::function<Buffer(const Splice&)>;

// Slims a host file, a static archive, or a loose fatbin, bundle or code object. It returns what
// was stored if that has passed verification, and nothing if the file is to stay as it is.
std::optional<Buffer> slim_library(const Buffer& file, const Store& store, FileChange& change,
                                   const Context& context);

}  // namespace gpuship::slim
