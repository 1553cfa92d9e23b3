#include "formats/codec/encode.h"

#include <libdeflate.h>
#include <lz4hc.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <new>

#include "base/error.h"
#include "base/semaphore.h"

namespace gpuship::codec {
namespace {

Buffer encode(std::uint64_t bound, Workspace& workspace,
              const std::function<std::size_t(MutableBytes)>& write) {
  std::size_t size = 0;
  const Buffer room = workspace.fill(bound, [&](MutableBytes out) { size = write(out); });
  return room.part(room.bytes().first(size));
}

}  // namespace

Buffer encode_zstd(Bytes data, int level, bool long_range, Workspace& workspace) {
  constexpr int kFirstHungryLevel = 10;
  constexpr int kLargestLevelWithSmallTables = 19;
  // Those take about 100 MB for each thread, so only a few may run at once.
  static Semaphore hungry(4);
  std::unique_lock turn(hungry, std::defer_lock);
  if (level >= kFirstHungryLevel) turn.lock();
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  if (long_range) ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, 1);
  if (level > kLargestLevelWithSmallTables) {
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_chainLog, 24);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_hashLog, 22);
  }
  return encode(ZSTD_compressBound(data.size()), workspace, [&](MutableBytes out) {
    const std::size_t size =
        ZSTD_compress2(context.get(), out.data(), out.size(), data.data(), data.size());
    if (ZSTD_isError(size) != 0) throw std::bad_alloc();
    return size;
  });
}

Buffer encode_lz4(Bytes data, Workspace& workspace) {
  if (data.size() > LZ4_MAX_INPUT_SIZE)
    throw InputError("an LZ4 block cannot hold {} bytes", data.size());
  const int size = static_cast<int>(data.size());
  return encode(
      static_cast<std::uint64_t>(LZ4_compressBound(size)), workspace, [&](MutableBytes out) {
        return static_cast<std::size_t>(LZ4_compress_HC(
            data.chars(), as_chars(out), size, static_cast<int>(out.size()), LZ4HC_CLEVEL_MIN));
      });
}

Buffer encode_deflate(Bytes data, Workspace& workspace) {
  constexpr int kUsualLevel = 6;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> deflater(
      libdeflate_alloc_compressor(kUsualLevel), libdeflate_free_compressor);
  if (!deflater) throw std::bad_alloc();
  return encode(libdeflate_deflate_compress_bound(deflater.get(), data.size()), workspace,
                [&](MutableBytes out) {
                  return libdeflate_deflate_compress(deflater.get(), data.data(), data.size(),
                                                     out.data(), out.size());
                });
}

std::uint64_t estimate_deflated(const Splice& data, Workspace& workspace) {
  constexpr std::uint64_t kWindow = 32 * kKiB;
  constexpr std::uint64_t kSample = 32 * kKiB;
  constexpr std::uint64_t kFewestSamples = 8;
  constexpr std::uint64_t kMostSamples = 64;
  const auto deflated = [&](std::uint64_t offset, std::uint64_t size) {
    return encode_deflate(Bytes(data.slice(offset, size).text()), workspace).bytes().size();
  };
  if (data.size() < kFewestSamples * 2 * (kWindow + kSample)) return deflated(0, data.size());
  const std::uint64_t samples = std::clamp(data.size() / kMiB, kFewestSamples, kMostSamples);
  double total = 0;
  for (std::uint64_t index = 0; index < samples; ++index) {
    const std::uint64_t offset = (data.size() / (2 * samples) * ((2 * index) + 1)) - kWindow;
    // What comes before a sample makes it shorter, and must not count itself.
    total += static_cast<double>(deflated(offset, kWindow + kSample)) -
             static_cast<double>(deflated(offset, kWindow));
  }
  return static_cast<std::uint64_t>(std::max(total, 0.0) / static_cast<double>(samples * kSample) *
                                    static_cast<double>(data.size()));
}

}  // namespace gpuship::codec
