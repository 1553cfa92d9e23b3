#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/splice.h"
#include "base/work.h"

// Zip and Zip64, after PKWARE's APPNOTE. The central directory at the end is the authority, as it
// is for pip; each member's local header must agree with it.
namespace gpuship::archive {

struct ZipMember {
  std::string_view name;
  std::uint16_t flags = 0;
  std::uint16_t method = 0;
  std::uint32_t crc32 = 0;
  std::uint64_t size = 0;
  Bytes stored;
  Bytes entry;     // in the central directory
  Buffer storage;  // what `stored` points into, if it was given other content
};

// The regular files, in directory order. Folders and links come only with `all`.
std::vector<ZipMember> read_zip(Bytes file, Budget& budget, bool all = false);
// Its content is then what it leads to.
bool is_symbolic_link(const ZipMember& member);

// The member with other content, stored or deflated as it was.
ZipMember with_content(ZipMember member, Bytes content, Workspace& workspace, Spool& spool);
// Times and attributes are those of each member's entry.
Splice write_zip(const std::vector<ZipMember>& members);

// The member's bytes from the start, unverified: enough to tell what it is.
ByteSource open_zip_member(const ZipMember& member);
// All of the member, verified against its CRC.
Buffer unpack_zip_member(const ZipMember& member, const Work& work);

}  // namespace gpuship::archive
