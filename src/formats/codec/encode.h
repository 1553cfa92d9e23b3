#pragma once

#include <string>

#include "base/splice.h"
#include "base/thread_pool.h"
#include "formats/codec/stream.h"

namespace gpuship::codec {

inline constexpr int kHighestZstdLevel = 22;

// With `long_range`, it also finds repeats that lie up to 128 MiB apart, as in the targets of one
// bundle.
Buffer encode_zstd(Bytes data, int level, bool long_range, Workspace& workspace);
Buffer encode_lz4(Bytes data, Workspace& workspace);
Buffer encode_deflate(Bytes data, Workspace& workspace);
// What that would come to, from samples.
std::uint64_t estimate_deflated(const Splice& data, Workspace& workspace);

// A whole file as one gzip, bzip2, xz or zstd stream, in a temporary file. The bytes are the same
// at any number of threads.
Buffer encode_stream(StreamFormat format, const Splice& data, int zstd_level, ThreadPool& pool);

}  // namespace gpuship::codec
