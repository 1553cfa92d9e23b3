#pragma once

#include <string_view>

#include "base/bytes.h"

// An RPM is a 96-byte lead, a signature header padded to 8 bytes, the main header, and then a
// compressed cpio archive.
namespace gpuship::archive {

inline constexpr std::string_view kRpmMagic = "\xED\xAB\xEE\xDB";

Bytes rpm_payload(Bytes file);

}  // namespace gpuship::archive
