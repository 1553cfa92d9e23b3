#pragma once

#include "base/work.h"
#include "model/code.h"

// From an Image and the file that holds it to its decoded bytes and its kernels.
namespace gpuship::scan {

// Keeps the last payload, so that the images packed in one cost one decoding.
class ImageDecoder {
 public:
  // `last_wanted` is where the last image that will be asked for ends in a shared payload; what
  // lies beyond it is not decoded.
  ImageDecoder(Bytes file, const Work& work, std::uint64_t last_wanted = 0)
      : file_(file), work_(work), last_wanted_(last_wanted) {}

  // Valid until the next call. PTX comes without its terminating NULs.
  Bytes decode(const Image& image);
  // All that the image's payload decodes to: a whole pack or bundle, and PTX with its NULs.
  Buffer decode_payload(const Image& image);

 private:
  Bytes file_;
  const Work& work_;
  std::uint64_t last_wanted_;
  std::optional<std::uint64_t> payload_offset_;
  Buffer payload_;
};

// Where the image ends in its decoded payload, which is how much it takes to read it.
inline std::uint64_t decoded_end(const Image& image) {
  return image.payload.packed_at.value_or(0) + image.decoded_bytes;
}

// Throws if the code is not for the target that the image's header promises. Without `figures`,
// kernels may come with their names alone.
Code read_code(const Image& image, Bytes decoded, bool figures);

// Decodes at most the first block. True proves that the image has a kernel; false proves nothing.
bool start_shows_kernel(Bytes file, const Image& image);

// The image of a file that is one cubin or code object, and of one that is PTX.
Image read_loose_elf(Bytes file);
Image read_loose_ptx(Bytes file);

}  // namespace gpuship::scan
