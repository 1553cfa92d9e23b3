#include "formats/codec/stream.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/codec/block.h"

namespace gpuship::codec {
namespace {

// zlib and bzip2 count in 32 bits.
constexpr std::uint64_t kLargestStep = kGiB;
constexpr int kLargestWindowLog = 28;

struct Step {
  std::uint64_t consumed = 0;
  std::uint64_t produced = 0;
  bool ended = false;
};

// Decodes one stream. The C state inside refers to its own address, so it never moves.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;
  virtual Step step(Bytes in, MutableBytes out) = 0;
};

class Inflater final : public Decoder {
 public:
  explicit Inflater(int window_bits) {
    if (inflateInit2(&state_, window_bits) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~Inflater() override { inflateEnd(&state_); }

  Step step(Bytes in, MutableBytes out) override {
    state_.next_in = in.data();
    state_.avail_in = static_cast<uInt>(in.size());
    state_.next_out = out.data();
    state_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&state_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw InputError("the deflate data is corrupt ({})",
                       state_.msg != nullptr ? state_.msg : zError(status));
    }
    return {in.size() - state_.avail_in, out.size() - state_.avail_out, status == Z_STREAM_END};
  }

 private:
  z_stream state_{};
};

class Bzip2Decoder final : public Decoder {
 public:
  Bzip2Decoder() {
    if (BZ2_bzDecompressInit(&state_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2Decoder() override { BZ2_bzDecompressEnd(&state_); }

  Step step(Bytes in, MutableBytes out) override {
    state_.next_in = const_cast<char*>(in.chars());  // bzlib predates const
    state_.avail_in = static_cast<unsigned>(in.size());
    state_.next_out = as_chars(out);
    state_.avail_out = static_cast<unsigned>(out.size());
    const int status = BZ2_bzDecompress(&state_);
    if (status != BZ_OK && status != BZ_STREAM_END) throw InputError("the bzip2 data is corrupt");
    return {in.size() - state_.avail_in, out.size() - state_.avail_out, status == BZ_STREAM_END};
  }

 private:
  bz_stream state_{};
};

class XzDecoder final : public Decoder {
 public:
  XzDecoder() {
    if (lzma_stream_decoder(&state_, std::uint64_t{1} << kLargestWindowLog, 0) != LZMA_OK) {
      throw std::bad_alloc();
    }
  }
  ~XzDecoder() override { lzma_end(&state_); }

  Step step(Bytes in, MutableBytes out) override {
    state_.next_in = in.data();
    state_.avail_in = in.size();
    state_.next_out = out.data();
    state_.avail_out = out.size();
    const lzma_ret status = lzma_code(&state_, LZMA_RUN);
    if (status == LZMA_MEMLIMIT_ERROR) throw InputError("the xz dictionary is over 256 MiB");
    if (status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR) {
      throw InputError("the xz data is corrupt");
    }
    return {in.size() - state_.avail_in, out.size() - state_.avail_out, status == LZMA_STREAM_END};
  }

 private:
  lzma_stream state_ = LZMA_STREAM_INIT;
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder() : state_(ZSTD_createDCtx()) {
    if (state_ == nullptr) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(state_, ZSTD_d_windowLogMax, kLargestWindowLog);
  }
  ~ZstdDecoder() override { ZSTD_freeDCtx(state_); }

  Step step(Bytes in, MutableBytes out) override {
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(state_, &output, &input);
    if (ZSTD_isError(status) != 0) {
      throw InputError("the zstd data cannot be decoded ({})", ZSTD_getErrorName(status));
    }
    return {input.pos, output.pos, status == 0};
  }

 private:
  ZSTD_DCtx* state_;
};

class Copier final : public Decoder {
 public:
  Step step(Bytes in, MutableBytes out) override {
    const Bytes part = in.first(out.size());
    std::copy_n(part.data(), part.size(), out.data());
    return {part.size(), part.size(), in.empty()};
  }
};

std::unique_ptr<Decoder> make_decoder(StreamFormat format) {
  switch (format) {
    case StreamFormat::deflate:
      return std::make_unique<Inflater>(-MAX_WBITS);
    case StreamFormat::zlib:
      return std::make_unique<Inflater>(MAX_WBITS);
    case StreamFormat::gzip:
      return std::make_unique<Inflater>(MAX_WBITS + 16);  // zlib's way to ask for gzip
    case StreamFormat::bzip2:
      return std::make_unique<Bzip2Decoder>();
    case StreamFormat::xz:
      return std::make_unique<XzDecoder>();
    case StreamFormat::zstd:
      return std::make_unique<ZstdDecoder>();
    case StreamFormat::stored:
      break;
  }
  return std::make_unique<Copier>();
}

class Stream {
 public:
  Stream(StreamFormat format, Bytes input)
      : format_(format), rest_(input), decoder_(make_decoder(format)) {}

  std::size_t read(MutableBytes out) {
    std::size_t filled = 0;
    while (decoder_ && filled < out.size()) {
      const MutableBytes room =
          out.subspan(filled, std::min<std::uint64_t>(out.size() - filled, kLargestStep));
      const Step step = at_place([&] { return fmt::format("after offset {:#x}", rest_.origin()); },
                                 [&] { return decoder_->step(rest_.first(kLargestStep), room); });
      rest_ = rest_.from(step.consumed, "compressed data");
      filled += step.produced;
      if (step.ended) {
        start_next_stream();
      } else if (step.consumed == 0 && step.produced == 0) {
        throw InputError("the compressed data is cut short at offset {:#x}", rest_.origin());
      }
    }
    return filled;
  }

 private:
  void start_next_stream() {
    const std::size_t padding = rest_.text().find_first_not_of('\0');
    if (format_ == StreamFormat::deflate || format_ == StreamFormat::zlib ||
        padding == std::string_view::npos) {
      decoder_.reset();
      return;
    }
    rest_ = rest_.from(padding, "compressed data");
    decoder_ = make_decoder(format_);
  }

  StreamFormat format_;
  Bytes rest_;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace

std::optional<StreamFormat> stream_format(Bytes head) {
  if (head.starts_with("\x1F\x8B\x08")) return StreamFormat::gzip;
  if (head.starts_with("BZh") && head.first(10).text().ends_with("1AY&SY"))
    return StreamFormat::bzip2;
  if (head.starts_with("\xFD\x37zXZ")) return StreamFormat::xz;
  if (head.starts_with(kZstdMagic)) return StreamFormat::zstd;
  return std::nullopt;
}

ByteSource open_stream(StreamFormat format, Bytes input) {
  return [stream = std::make_shared<Stream>(format, input)](MutableBytes out) {
    return stream->read(out);
  };
}

Buffer decompress(StreamFormat format, Bytes input, std::uint64_t most_bytes) {
  Stream stream(format, input);
  std::uint64_t size = 0;
  return Workspace::spool([&](MutableBytes out) {
    const std::size_t count = stream.read(out);
    size += count;
    if (size > most_bytes)
      throw InputError("it unpacks to more than the limit of {}", human_bytes(most_bytes));
    return count;
  });
}

}  // namespace gpuship::codec
