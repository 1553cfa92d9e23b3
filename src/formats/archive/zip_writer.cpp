#include <algorithm>
#include <array>

#include "base/error.h"
#include "formats/archive/zip.h"
#include "formats/archive/zip_records.h"
#include "formats/codec/block.h"
#include "formats/codec/encode.h"

namespace gpuship::archive {
namespace {

constexpr std::uint16_t kDeflate = 8;
constexpr std::uint16_t kSizesFollowData = 0x8;
constexpr std::uint16_t kVersionForDeflate = 20;
constexpr std::uint16_t kVersionForZip64 = 45;

template <typename Value>
void append(std::string& text, const Value& value) {
  text += Bytes(&value, sizeof(value)).text();
}

// `wide` takes the place of the Zip64 field that was there.
std::string extra_fields(Bytes old, const std::vector<std::uint64_t>& wide) {
  std::string fields;
  if (!wide.empty()) {
    append(fields, std::array{kZip64Tag, static_cast<std::uint16_t>(8 * wide.size())});
    for (const std::uint64_t value : wide) append(fields, value);
  }
  while (old.holds(0, 4)) {
    const Bytes field = old.first(4U + old.read<std::uint16_t>(2, "an extra field"));
    if (field.read<std::uint16_t>(0, "an extra field") != kZip64Tag) fields += field.text();
    old = old.from(field.size(), "an extra field");
  }
  return fields;
}

void add_member(const ZipMember& member, Splice& file, std::string& directory) {
  auto central = member.entry.read<CentralHeader>(0, "a zip directory entry");
  const Bytes rest = member.entry.from(sizeof(central) + central.name_length, "extra data");
  const Bytes extra = rest.slice(0, central.extra_length, "extra data");
  if (member.name.size() > UINT16_MAX) throw InputError("a name is too long for a zip");
  central.name_length = static_cast<std::uint16_t>(member.name.size());
  const bool large = std::max(member.size, member.stored.size()) >= kSeeZip64;
  const bool is_large = file.size() >= kSeeZip64;
  std::vector<std::uint64_t> wide;
  if (large) wide = {member.size, member.stored.size()};
  const std::string local_extra = extra_fields({}, wide);
  if (is_large) wide.push_back(file.size());
  const std::string central_extra = extra_fields(extra, wide);

  central.needed =
      std::max(std::uint16_t{central.needed}, wide.empty() ? kVersionForDeflate : kVersionForZip64);
  central.flags = member.flags & ~kSizesFollowData;
  central.method = member.method;
  central.crc32 = member.crc32;
  central.size = large ? kSeeZip64 : static_cast<std::uint32_t>(member.size);
  central.stored_size = large ? kSeeZip64 : static_cast<std::uint32_t>(member.stored.size());
  central.local_offset = is_large ? kSeeZip64 : static_cast<std::uint32_t>(file.size());
  central.extra_length = static_cast<std::uint16_t>(central_extra.size());
  append(directory, central);
  directory += member.name;
  directory += central_extra;
  directory += rest.from(extra.size(), "a comment").text();

  std::string local;
  append(local, LocalHeader{0x04034B50, central.needed, central.flags, central.method, central.time,
                            central.date, central.crc32, central.stored_size, central.size,
                            central.name_length, static_cast<std::uint16_t>(local_extra.size())});
  local += member.name;
  local += local_extra;
  file.add(Buffer::holding(std::move(local)));
  file.add(member.storage.part(member.stored));
}

}  // namespace

ZipMember with_content(ZipMember member, Bytes content, Workspace& workspace, Spool& spool) {
  if (member.method != 0) member.method = kDeflate;
  member.storage = member.method == 0
                       ? spool.keep(content)
                       : spool.keep(codec::encode_deflate(content, workspace).bytes());
  member.stored = member.storage.bytes();
  member.size = content.size();
  member.crc32 = codec::crc32(content);
  return member;
}

Splice write_zip(const std::vector<ZipMember>& members) {
  Splice file;
  std::string directory;
  for (const ZipMember& member : members) add_member(member, file, directory);
  const std::uint64_t start = file.size();
  file.add_copy(directory);
  if (members.size() >= UINT16_MAX || file.size() >= kSeeZip64) {
    const std::uint64_t record = file.size();
    file.add(Splice::of(EndRecord64{0x06064B50, sizeof(EndRecord64) - 12, kVersionForZip64,
                                    kVersionForZip64, 0, 0, members.size(), members.size(),
                                    directory.size(), start}));
    file.add(Splice::of(EndLocator64{0x07064B50, 0, record, 1}));
  }
  const auto count = static_cast<std::uint16_t>(std::min<std::size_t>(members.size(), UINT16_MAX));
  const auto narrow = [](std::uint64_t value) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(value, kSeeZip64));
  };
  file.add(Splice::of(
      EndRecord{0x06054B50, 0, 0, count, count, narrow(directory.size()), narrow(start), 0}));
  return file;
}

}  // namespace gpuship::archive
