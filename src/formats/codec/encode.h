#pragma once

#include <string>

#include "base/buffer.h"

namespace gpuship::codec {

inline constexpr int kHighestZstdLevel = 22;

// With `far`, it also finds repeats that lie up to 128 MiB apart, as in the targets of one bundle.
Buffer encode_zstd(Bytes data, int level, bool far, Workspace& workspace);
Buffer encode_lz4(Bytes data, Workspace& workspace);
Buffer encode_deflate(Bytes data, Workspace& workspace);

// As raw bytes.
std::string sha256(Bytes data);
std::string sha256_in_hex(Bytes data);
std::string sha512_in_hex(Bytes data);
std::string md5(Bytes data);

// With - and _ and no padding, as a wheel's RECORD has it.
std::string base64_url(std::string_view bytes);

}  // namespace gpuship::codec
