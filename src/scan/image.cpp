#include "scan/image.h"

#include <array>

#include "base/error.h"
#include "formats/amd/code_object.h"
#include "formats/codec/block.h"
#include "formats/codec/stream.h"
#include "formats/nvidia/cubin.h"
#include "formats/nvidia/ptx.h"
#include "model/placement.h"

namespace gpuship::scan {
namespace {

Bytes stored_bytes(Bytes file, const Payload& payload) {
  return file.slice(payload.offset, payload.stored_bytes, "an image");
}

void decode_into(Compression compression, Bytes stored, MutableBytes out, bool whole) {
  using codec::StreamFormat;
  if (compression == Compression::lz4) {
    codec::decode_lz4(stored, out);
  } else if (whole && compression == Compression::zstd) {
    codec::decode_zstd(stored, out);
  } else if (whole && compression == Compression::zlib) {
    codec::decode_zlib(stored, out);
  } else {
    StreamFormat format = compression == Compression::zlib ? StreamFormat::zlib : StreamFormat::xz;
    if (compression == Compression::zstd) format = StreamFormat::zstd;
    if (codec::open_stream(format, stored)(out) != out.size()) {
      throw InputError("the {} data is corrupt: it is shorter than declared", name_of(compression));
    }
  }
}

}  // namespace

Bytes ImageDecoder::decode(const Image& image) {
  const Payload& payload = image.payload;
  const Bytes stored = stored_bytes(file_, payload);
  if (payload.compression == Compression::none) {
    payload_ = Buffer(stored);
  } else if (payload_offset_ != payload.offset || payload_.bytes().size() < decoded_end(image)) {
    std::uint64_t size = std::max(decoded_end(image), last_wanted_);
    // A stream keeps a second copy as its window, so it pays only for a small part.
    if (size > payload.decoded_bytes / 2 || payload.compression == Compression::lz4)
      size = payload.decoded_bytes;
    work_.will_decode(size);
    payload_ = {};
    payload_ = work_.workspace.fill(size, [&](MutableBytes out) {
      decode_into(payload.compression, stored, out, size == payload.decoded_bytes);
    });
  }
  payload_offset_ = payload.offset;
  const Bytes bytes = payload_.bytes()
                          .slice(payload.packed_at.value_or(0), image.decoded_bytes, "an image")
                          .rebased();
  return image.kind == ImageKind::ptx ? bytes.first(bytes.text().find_last_not_of('\0') + 1)
                                      : bytes;
}

Buffer ImageDecoder::decode_payload(const Image& image) {
  last_wanted_ = image.payload.decoded_bytes;
  decode(image);
  return payload_.part(payload_.bytes().rebased());
}

Code read_code(const Image& image, Bytes decoded, bool figures) {
  if (image.kind == ImageKind::spirv) return amd::read_spirv(decoded);
  Code code;
  if (image.kind == ImageKind::amdgpu) {
    code = amd::read_code_object(decoded, figures);
  } else {
    code = image.kind == ImageKind::cubin ? nvidia::read_cubin(decoded) : nvidia::read_ptx(decoded);
  }
  if (code.target.sm != image.target.sm ||
      (!code.target.chip.empty() && code.target.chip != image.target.chip)) {
    throw InputError("it is corrupt or mislabelled: the code inside is for {}",
                     target_name(image.kind, code.target));
  }
  return code;
}

bool start_shows_kernel(Bytes file, const Image& image) {
  if (image.kind == ImageKind::amdgpu && image.payload.compression == Compression::none)
    return amd::exports_kernel(stored_bytes(file, image.payload));
  if (image.payload.packed_at || vendor_of(image.target) != Vendor::nvidia) return false;
  std::array<std::uint8_t, 64 * kKiB> room;  // filled by the decoder
  Bytes start = stored_bytes(file, image.payload);
  if (image.payload.compression == Compression::zstd) {
    start = Bytes(room.data(), codec::decode_zstd_start(start, room));
  } else if (image.payload.compression == Compression::lz4) {
    start = Bytes(room.data(), codec::decode_lz4_start(start, room));
  }
  start = start.first(room.size());
  return image.kind == ImageKind::cubin ? nvidia::cubin_start_shows_kernel(start)
                                        : nvidia::ptx_start_shows_kernel(start);
}

Image read_loose_elf(Bytes file) {
  const bool amd = amd::is_code_object(file);
  Image image = amd ? amd::describe_code_object(file) : nvidia::describe_cubin(file);
  if (can_decode(image))
    image.target = (amd ? amd::read_code_object(file, false) : nvidia::read_cubin(file)).target;
  if (amd && image.target.chip.empty()) {
    image.target.chip = "unknown";
    image.not_understood = "a code object that does not name its chip";
  }
  return placed(std::move(image), file);
}

Image read_loose_ptx(Bytes file) {
  std::optional<Image> image = nvidia::describe_ptx(file);
  if (!image) throw InputError("the PTX has no valid .target after its .version");
  return placed(std::move(*image), file);
}

}  // namespace gpuship::scan
