#pragma once

#include <string>

#include "base/buffer.h"

namespace gpuship::codec {

inline constexpr int kHighestZstdLevel = 22;

// With `far`, it also finds repeats that lie up to 128 MiB apart, as in the targets of one bundle.
Buffer encode_zstd(Bytes data, int level, bool far, Workspace& workspace);
Buffer encode_lz4(Bytes data, Workspace& workspace);
Buffer encode_deflate(Bytes data, Workspace& workspace);

}  // namespace gpuship::codec
