#pragma once

#include <chrono>
#include <string>

#include "base/buffer.h"

namespace gpuship {

// How long the other end of a FIFO may take to be opened.
inline constexpr std::chrono::milliseconds kWaitForOtherEnd(5000);

// A file, a pipe, or standard input for "-", piece by piece, so that none of it stays in memory.
// It and the source throw InputError.
ByteSource open_stream(const std::string& path);

}  // namespace gpuship
