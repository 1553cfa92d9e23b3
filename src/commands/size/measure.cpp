#include "commands/size/size.h"
#include "formats/codec/block.h"
#include "formats/codec/encode.h"
#include "formats/object/debug_data.h"

namespace gpuship::size {

void measure(Image& image, Bytes decoded, Workspace& workspace) {
  constexpr std::uint64_t kSample = kMiB;
  Measures measures{.checksum = codec::crc32(decoded)};
  if (image.kind == ImageKind::cubin || image.kind == ImageKind::amdgpu) {
    const Splice debug = object::debug_data(object::ElfFile(decoded));
    measures.debug_bytes = std::min(debug.size(), decoded.size());
    if (debug.size() > 0) {
      measures.debug_share = std::min(
          1.0, static_cast<double>(codec::estimate_deflated(debug, workspace)) /
                   static_cast<double>(1 + codec::estimate_deflated(Splice(decoded), workspace)));
    }
    if (image.kernels) {
      for (Kernel& kernel : *image.kernels)
        kernel.checksum = codec::crc32(decoded.slice(kernel.start, kernel.length, "a kernel"));
    }
  }
  if (image.payload.compression != Compression::zstd && !decoded.empty()) {
    // Names, code and debug data compress very differently, so the sample comes from all over.
    const std::uint64_t slices = std::min<std::uint64_t>(4, (decoded.size() / kSample) + 1);
    std::uint64_t taken = 0;
    std::uint64_t packed = 0;
    for (std::uint64_t index = 0; index < slices; ++index) {
      const Bytes slice =
          decoded.from(decoded.size() / slices * index, "an image").first(kSample / slices);
      taken += slice.size();
      packed += codec::encode_zstd(slice, 1, false, workspace).bytes().size();
    }
    measures.zstd_ratio = static_cast<double>(packed) / static_cast<double>(taken);
  }
  image.measures = measures;
}

}  // namespace gpuship::size
