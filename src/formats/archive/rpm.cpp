#include "formats/archive/rpm.h"

#include "base/error.h"

namespace gpuship::archive {
namespace {

// A magic, a big-endian count of 16-byte index entries, and the size of their data.
std::uint64_t header_size(Bytes header) {
  if (!header.slice(0, 16, "an RPM header").starts_with("\x8E\xAD\xE8\x01")) {
    throw InputError("the RPM header at offset {:#x} is corrupt", header.origin());
  }
  const auto word = [&](std::uint64_t offset) -> std::uint64_t {
    return __builtin_bswap32(header.read<std::uint32_t>(offset, "an RPM header"));
  };
  return 16 + (16 * word(8)) + word(12);
}

}  // namespace

Bytes rpm_payload(Bytes file) {
  constexpr std::uint64_t kLeadBytes = 96;
  const Bytes signature = file.from(kLeadBytes, "the RPM signature");
  const Bytes header = signature.from((header_size(signature) + 7) / 8 * 8, "the RPM header");
  return header.from(header_size(header), "the RPM payload");
}

}  // namespace gpuship::archive
