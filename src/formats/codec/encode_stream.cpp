#include <archive.h>
#include <archive_entry.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>

#include "base/error.h"
#include "formats/codec/encode.h"

namespace gpuship::codec {
namespace {

constexpr std::uint64_t kChunk = kMiB;

// Each call of `next` gives more, until one gives nothing.
Buffer spooled(const std::function<std::optional<std::string>()>& next) {
  std::optional<std::string> pending = "";
  std::size_t given = 0;
  return Workspace::spool([&](MutableBytes out) {
    std::size_t filled = 0;
    while (pending && filled < out.size()) {
      const std::size_t count = pending->copy(as_chars(out) + filled, out.size() - filled, given);
      filled += count;
      given += count;
      if (given < pending->size()) continue;
      pending = next();
      given = 0;
    }
    return filled;
  });
}

std::string chunk_at(const Splice& data, std::uint64_t offset) {
  return data.slice(offset, std::min(kChunk, data.size() - offset)).text();
}

// It ends on a byte and is not marked as the last, so that such pieces join into one stream.
std::string deflated_piece(const std::string& plain) {
  constexpr int kUsualMemory = 8;
  z_stream state{};
  if (deflateInit2(&state, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, kUsualMemory,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::vector<Bytef> room(deflateBound(&state, plain.size()) + kKiB);
  state.next_in = Bytes(plain).data();
  state.avail_in = static_cast<uInt>(plain.size());
  state.next_out = room.data();
  state.avail_out = static_cast<uInt>(room.size());
  deflate(&state, Z_SYNC_FLUSH);
  room.resize(state.total_out);
  deflateEnd(&state);
  return {room.begin(), room.end()};
}

// Layers are gigabytes of gzip, which libarchive would write on one thread.
Buffer encode_gzip(const Splice& data, ThreadPool& pool) {
  constexpr std::uint64_t kChunksAtOnce = 32;
  constexpr std::string_view kHeader{"\x1F\x8B\x08\0\0\0\0\0\0\xFF", 10};
  constexpr std::string_view kLastBlock{"\x03\0", 2};
  std::uint64_t done = 0;
  uLong checksum = 0;
  bool ended = false;
  return spooled([&]() -> std::optional<std::string> {
    if (ended) return std::nullopt;
    std::string text(done == 0 ? kHeader : "");
    std::vector<std::pair<std::string, uLong>> pieces(
        std::min(kChunksAtOnce, (data.size() - done + kChunk - 1) / kChunk));
    pool.for_each(pieces.size(), [&](std::size_t index) {
      const std::string plain = chunk_at(data, done + (index * kChunk));
      pieces[index] = {deflated_piece(plain), crc32_z(0, Bytes(plain).data(), plain.size())};
    });
    for (const auto& [piece, crc] : pieces) {
      const std::uint64_t size = std::min(kChunk, data.size() - done);
      checksum = crc32_combine(checksum, crc, static_cast<z_off_t>(size));
      done += size;
      text += piece;
    }
    ended = done == data.size();
    const std::array trailer = {static_cast<std::uint32_t>(checksum),
                                static_cast<std::uint32_t>(done)};
    return ended ? text.append(kLastBlock).append(Bytes(&trailer, sizeof(trailer)).text()) : text;
  });
}

Buffer encode_with_libarchive(StreamFormat format, const Splice& data, int zstd_level) {
  std::string text;
  const std::unique_ptr<::archive, int (*)(::archive*)> writer(archive_write_new(),
                                                               archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  if (!writer || !entry) throw std::bad_alloc();
  const auto require = [&](bool done) {
    const char* cause = archive_error_string(writer.get());
    if (!done)
      throw CommandError("cannot compress: {}", cause != nullptr ? cause : "no cause given");
  };
  if (format == StreamFormat::zstd) {
    require(archive_write_add_filter_zstd(writer.get()) == ARCHIVE_OK);
    const std::string options = fmt::format("zstd:compression-level={},zstd:threads=2", zstd_level);
    require(archive_write_set_options(writer.get(), options.c_str()) == ARCHIVE_OK);
  } else {
    const auto add_filter =
        format == StreamFormat::xz ? archive_write_add_filter_xz : archive_write_add_filter_bzip2;
    require(add_filter(writer.get()) == ARCHIVE_OK);
  }
  const auto take = [](::archive* /*writer*/, void* sink, const void* bytes, std::size_t count) {
    static_cast<std::string*>(sink)->append(Bytes(bytes, count).text());
    return static_cast<la_ssize_t>(count);
  };
  archive_write_set_format_raw(writer.get());
  archive_write_set_bytes_per_block(writer.get(), 0);
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  require(archive_write_open(writer.get(), &text, nullptr, take, nullptr) == ARCHIVE_OK &&
          archive_write_header(writer.get(), entry.get()) == ARCHIVE_OK);
  std::uint64_t done = 0;
  bool ended = false;
  return spooled([&]() -> std::optional<std::string> {
    if (ended) return std::nullopt;
    const std::string plain = chunk_at(data, done);
    require(archive_write_data(writer.get(), plain.data(), plain.size()) == std::ssize(plain));
    done += plain.size();
    ended = done == data.size();
    require(!ended || archive_write_close(writer.get()) == ARCHIVE_OK);
    return std::exchange(text, {});
  });
}

}  // namespace

Buffer encode_stream(StreamFormat format, const Splice& data, int zstd_level, ThreadPool& pool) {
  return format == StreamFormat::gzip ? encode_gzip(data, pool)
                                      : encode_with_libarchive(format, data, zstd_level);
}

}  // namespace gpuship::codec
