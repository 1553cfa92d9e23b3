#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/splice.h"

// Static archives: a magic, then members with 60-byte text headers, aligned to 2 bytes. GNU keeps
// long names in a member named "//"; BSD puts them in front of the data ("#1/LENGTH"). A thin
// archive has headers only, and its names are paths.
namespace gpuship::archive {

inline constexpr std::string_view kArMagic = "!<arch>\n";
inline constexpr std::string_view kThinArMagic = "!<thin>\n";

struct ArMember {
  std::string_view name;
  Bytes content;  // empty in a thin archive
  std::uint64_t header_offset = 0;
};

// The members without the symbol and name tables.
std::vector<ArMember> read_ar(Bytes file, Budget& budget);

// The archive with new content for some of the members that read_ar gave, by their index. Throws
// InputError for a thin archive and for Microsoft's.
Splice write_ar(Bytes file, const std::vector<ArMember>& members,
                const std::map<std::size_t, Splice>& replacements);

}  // namespace gpuship::archive
