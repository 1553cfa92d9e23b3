#pragma once

#include <string>

#include "base/buffer.h"

namespace gpuship {

// A file, a pipe, or standard input for "-", piece by piece, so that none of it stays in memory.
// It and the source throw InputError.
ByteSource open_stream(const std::string& path);

}  // namespace gpuship
