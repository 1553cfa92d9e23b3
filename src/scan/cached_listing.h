#pragma once

#include <memory>
#include <string_view>

#include "base/splice.h"
#include "scan/contents.h"

// What a scan found, in the form that the cache keeps. Unlike a saved listing it loses nothing, and
// only the version that wrote it reads it.
namespace gpuship::scan {

std::string_view scan_version();

Splice pack(const Contents& contents);
Splice pack(const Inventory& inventory);

// Both throw InputError.
Contents unpack_contents(Bytes packed, NamePool& names);
Inventory unpack_inventory(Bytes packed, const std::shared_ptr<NamePool>& names);

}  // namespace gpuship::scan
