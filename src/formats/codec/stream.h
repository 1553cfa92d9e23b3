#pragma once

#include <cstdint>
#include <optional>

#include "base/buffer.h"
#include "base/bytes.h"

namespace gpuship::codec {

enum class StreamFormat : std::uint8_t { stored, deflate, zlib, gzip, bzip2, xz, zstd };

// Of a compressed file, by its first bytes.
std::optional<StreamFormat> stream_format(Bytes head);

// Decodes `input` piece by piece; streams that follow each other read as one. The source throws
// InputError for corrupt or cut data, and has verified any checksum once it reports the end.
ByteSource open_stream(StreamFormat format, Bytes input);

// Into a temporary file. Throws InputError, also past `most_bytes`.
Buffer decompress(StreamFormat format, Bytes input, std::uint64_t most_bytes);

}  // namespace gpuship::codec
