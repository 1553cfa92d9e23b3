#pragma once

#include <map>
#include <string>

#include "base/bytes.h"

// /etc/ld.so.cache, after glibc's dl-cache.h: a header of 48 bytes, then for each library 24 bytes
// with the offsets of its name and its path. Before glibc 2.32 an older table may stand in front.
namespace gpuship::object {

// Paths by name, in the file's order. Throws InputError.
std::multimap<std::string, std::string> read_ld_cache(Bytes file);

}  // namespace gpuship::object
