#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/bytes.h"

// Whole blocks of compressed data whose decoded size is declared beside them. Each decode_*
// function throws InputError unless the data gives exactly `out.size()` bytes.
namespace gpuship::codec {

inline constexpr std::string_view kZstdMagic = "\x28\xB5\x2F\xFD";

void decode_zstd(Bytes frame, MutableBytes out);
void decode_lz4(Bytes block, MutableBytes out);
void decode_deflate(Bytes raw, MutableBytes out);
// Returns the length of the stream, which may be followed by other data.
std::size_t decode_zlib(Bytes stream, MutableBytes out);

// These decode only as much as fits, and return the count.
std::size_t decode_zstd_start(Bytes frame, MutableBytes out);
std::size_t decode_lz4_start(Bytes block, MutableBytes out);

// What the frame's header declares, if it is a frame and declares a size.
std::optional<std::uint64_t> zstd_decoded_size(Bytes frame);
// The length of the frame at the start of `bytes`, if its blocks chain up.
std::optional<std::uint64_t> zstd_frame_size(Bytes bytes);

std::uint32_t crc32(Bytes bytes);

}  // namespace gpuship::codec
