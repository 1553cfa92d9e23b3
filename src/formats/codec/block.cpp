#include "formats/codec/block.h"

#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <memory>
#include <new>

#include "base/error.h"
#include "base/limits.h"
#include "base/per_thread.h"

namespace gpuship::codec {
namespace {

// One for each thread: making a context costs more than decoding a small image. One that grew a
// large window is let go, or every thread would come to hold one.
class ZstdContext {
 public:
  ZstdContext() {
    if (!slot_) slot_.reset(ZSTD_createDCtx());
    if (!slot_) throw std::bad_alloc();
  }
  ~ZstdContext() {
    if (ZSTD_sizeof_DCtx(get()) > 16 * kMiB) slot_.reset();
  }
  ZstdContext(const ZstdContext&) = delete;
  ZstdContext& operator=(const ZstdContext&) = delete;

  ZSTD_DCtx* get() const { return slot_.get(); }

 private:
  struct Own {
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{nullptr, ZSTD_freeDCtx};
  };

  decltype(Own::context)& slot_ = per_thread<Own>().context;
};

std::size_t checked_zstd(std::size_t result) {
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  if (ZSTD_isError(result) != 0) {
    throw InputError("the zstd data is corrupt ({})", ZSTD_getErrorName(result));
  }
  return result;
}

void require_size(std::string_view codec, std::size_t decoded, std::size_t declared) {
  if (decoded != declared) {
    throw InputError("the {} data is corrupt: it gives {} bytes where {} are declared", codec,
                     decoded, declared);
  }
}

int lz4_size(std::uint64_t size) {
  if (size > LZ4_MAX_INPUT_SIZE) throw InputError("an LZ4 block cannot hold {} bytes", size);
  return static_cast<int>(size);
}

std::size_t checked_lz4(int result) {
  if (result < 0) throw InputError("the LZ4 data is corrupt");
  return static_cast<std::size_t>(result);
}

std::size_t inflate_with(decltype(&libdeflate_zlib_decompress_ex) inflate, Bytes in,
                         MutableBytes out) {
  struct Own {
    std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater{
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  };
  const auto& inflater = per_thread<Own>().inflater;
  if (!inflater) throw std::bad_alloc();
  std::size_t consumed = 0;
  std::size_t decoded = 0;
  const libdeflate_result result =
      inflate(inflater.get(), in.data(), in.size(), out.data(), out.size(), &consumed, &decoded);
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
    throw InputError("the deflate data is corrupt: it gives more than the {} bytes declared",
                     out.size());
  }
  if (result != LIBDEFLATE_SUCCESS) throw InputError("the deflate data is corrupt");
  require_size("deflate", decoded, out.size());
  return consumed;
}

}  // namespace

void decode_zstd(Bytes frame, MutableBytes out) {
  const std::size_t decoded = checked_zstd(
      ZSTD_decompressDCtx(ZstdContext().get(), out.data(), out.size(), frame.data(), frame.size()));
  require_size("zstd", decoded, out.size());
}

std::size_t decode_zstd_start(Bytes frame, MutableBytes out) {
  const ZstdContext context;
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  ZSTD_inBuffer input{frame.data(), frame.size(), 0};
  ZSTD_outBuffer output{out.data(), out.size(), 0};
  checked_zstd(ZSTD_decompressStream(context.get(), &output, &input));
  return output.pos;
}

void decode_lz4(Bytes block, MutableBytes out) {
  const std::size_t decoded = checked_lz4(LZ4_decompress_safe(
      block.chars(), as_chars(out), lz4_size(block.size()), lz4_size(out.size())));
  require_size("LZ4", decoded, out.size());
}

std::size_t decode_lz4_start(Bytes block, MutableBytes out) {
  const int room = lz4_size(out.size());
  return checked_lz4(LZ4_decompress_safe_partial(block.chars(), as_chars(out),
                                                 lz4_size(block.size()), room, room));
}

void decode_deflate(Bytes raw, MutableBytes out) {
  inflate_with(libdeflate_deflate_decompress_ex, raw, out);
}

std::size_t decode_zlib(Bytes stream, MutableBytes out) {
  return inflate_with(libdeflate_zlib_decompress_ex, stream, out);
}

std::optional<std::uint64_t> zstd_decoded_size(Bytes frame) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR) return std::nullopt;
  return size;
}

std::optional<std::uint64_t> zstd_frame_size(Bytes bytes) {
  const std::size_t size = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) return std::nullopt;
  return size;
}

std::uint32_t crc32(Bytes bytes) {
  return libdeflate_crc32(0, bytes.data(), bytes.size());
}

}  // namespace gpuship::codec
