#include "formats/archive/zip.h"

#include <algorithm>

#include "base/error.h"
#include "formats/archive/zip_records.h"
#include "formats/codec/block.h"
#include "formats/codec/stream.h"

namespace gpuship::archive {
namespace {

using codec::StreamFormat;

struct Directory {
  Bytes bytes;
  std::uint64_t entries = 0;
};

struct Extent {
  std::uint64_t size = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t local_offset = 0;
};

template <typename Record>
Record read_record(Bytes bytes, std::uint64_t offset, std::string_view signature,
                   std::string_view what) {
  const Bytes record = bytes.slice(offset, sizeof(Record), what);
  if (!record.starts_with(signature)) {
    throw InputError("{} at offset {:#x} is corrupt", what, record.origin());
  }
  return record.read<Record>(0, what);
}

std::uint64_t find_end_record(Bytes file) {
  constexpr std::uint64_t kLongestTail = sizeof(EndRecord) + 0xFFFF;
  const std::uint64_t start = file.size() - std::min(file.size(), kLongestTail);
  const std::string_view tail = file.from(start, "the end of the zip").text();
  std::size_t at = tail.size();
  while (at > 0 && (at = tail.rfind("PK\5\6", at - 1)) != std::string_view::npos) {
    if (!file.holds(start + at, sizeof(EndRecord))) continue;
    const auto record = file.read<EndRecord>(start + at, "the zip end record");
    if (file.holds(start + at + sizeof(EndRecord), record.comment_length)) return start + at;
  }
  throw InputError("the zip has no central directory at its end: cut short or corrupt");
}

Directory find_directory(Bytes file) {
  std::uint64_t end = find_end_record(file);
  const auto record = file.read<EndRecord>(end, "the zip end record");
  std::uint64_t disk = record.disk;
  std::uint64_t entries = record.entries;
  std::uint64_t offset = record.directory_offset;
  std::uint64_t size = record.directory_size;
  if (end >= sizeof(EndLocator64) &&
      file.from(end - sizeof(EndLocator64), "the Zip64 locator").starts_with("PK\6\7")) {
    end = file.read<EndLocator64>(end - sizeof(EndLocator64), "the Zip64 locator").record_offset;
    const auto wide = read_record<EndRecord64>(file, end, "PK\6\6", "the Zip64 end record");
    disk = wide.disk;
    entries = wide.entries;
    offset = wide.directory_offset;
    size = wide.directory_size;
  }
  if (disk != 0) throw InputError("the zip is one part of a split archive; join the parts first");
  const Bytes directory = file.slice(offset, size, "the zip central directory");
  // Else this is the end record of a stored zip inside one that was cut short.
  if (offset + size != end) {
    throw InputError("the zip central directory ends at {:#x}, not at {:#x}: cut short or corrupt",
                     offset + size, end);
  }
  return {directory, entries};
}

Extent read_extent(const CentralHeader& header, Bytes extra) {
  Extent extent{header.size, header.stored_size, header.local_offset};
  for (std::uint64_t at = 0; extra.holds(at, 4);) {
    const auto tag = extra.read<std::uint16_t>(at, "an extra field");
    const auto length = extra.read<std::uint16_t>(at + 2, "an extra field");
    if (tag == kZip64Tag) {
      Bytes values = extra.slice(at + 4, length, "the Zip64 field");
      for (std::uint64_t* field : {&extent.size, &extent.stored_size, &extent.local_offset}) {
        if (*field != kSeeZip64) continue;
        *field = values.read<std::uint64_t>(0, "a Zip64 value");
        values = values.from(sizeof(std::uint64_t), "the Zip64 field");
      }
    }
    at += 4U + length;
  }
  return extent;
}

Bytes stored_bytes(Bytes file, const ZipMember& member, const Extent& extent) {
  const Bytes rest = file.from(extent.local_offset, "the local header");
  const auto local = read_record<LocalHeader>(rest, 0, "PK\3\4", "the local header");
  if (rest.slice(sizeof(local), local.name_length, "the local name").text() != member.name ||
      local.method != member.method) {
    throw InputError("the local header at offset {:#x} disagrees with the central directory",
                     extent.local_offset);
  }
  return rest.slice(sizeof(local) + local.name_length + local.extra_length, extent.stored_size,
                    "the member's data");
}

bool is_regular_file(const CentralHeader& header, std::string_view name) {
  constexpr unsigned kTypeMask = 0170000;
  constexpr unsigned kSymbolicLink = 0120000;
  return !name.ends_with('/') && ((header.external_attributes >> 16U) & kTypeMask) != kSymbolicLink;
}

// Shared data is how the densest zip bombs are made, and no packer writes it.
void refuse_overlap(const std::vector<ZipMember>& members) {
  const auto place = [](const ZipMember& member) { return member.stored.origin(); };
  if (!std::ranges::is_sorted(members, {}, place)) {
    std::vector<ZipMember> sorted = members;
    std::ranges::stable_sort(sorted, {}, place);
    refuse_overlap(sorted);
    return;
  }
  const auto overlapping =
      std::ranges::adjacent_find(members, [](const ZipMember& a, const ZipMember& b) {
        return a.stored.origin() + a.stored.size() > b.stored.origin();
      });
  if (overlapping != members.end()) {
    throw InputError("the zip members {} and {} overlap, as in a decompression bomb",
                     overlapping->name, std::next(overlapping)->name);
  }
}

StreamFormat stream_format(const ZipMember& member) {
  constexpr unsigned kEncrypted = 1;
  if ((member.flags & kEncrypted) != 0) throw InputError("the member is encrypted");
  switch (member.method) {
    case 0:
      return StreamFormat::stored;
    case 8:
      return StreamFormat::deflate;
    case 12:
      return StreamFormat::bzip2;
    case 93:
      return StreamFormat::zstd;
    case 95:
      return StreamFormat::xz;
    default:
      throw InputError("zip compression method {} is not supported; repack with deflate",
                       member.method);
  }
}

Buffer decode(const ZipMember& member, const Work& work) {
  const StreamFormat format = stream_format(member);
  if (format == StreamFormat::stored) return Buffer(member.stored.rebased());
  work.budget.admit_file(member.size);
  work.will_decode(member.size);
  return work.workspace.fill(member.size, [&](MutableBytes out) {
    if (format == StreamFormat::deflate) {
      codec::decode_deflate(member.stored, out);
    } else if (codec::open_stream(format, member.stored)(out) != out.size()) {
      throw InputError("the member is shorter than the {} bytes declared", out.size());
    }
  });
}

}  // namespace

bool is_symbolic_link(const ZipMember& member) {
  return !member.name.ends_with('/') &&
         !is_regular_file(member.entry.read<CentralHeader>(0, "a zip directory entry"),
                          member.name);
}

std::vector<ZipMember> read_zip(Bytes file, Budget& budget, bool all) {
  const Directory directory = find_directory(file);
  std::vector<ZipMember> members;
  std::uint64_t entries = 0;
  for (Bytes rest = directory.bytes; !rest.empty(); ++entries) {
    budget.spend_entries(1);
    const auto header = read_record<CentralHeader>(rest, 0, "PK\1\2", "a zip directory entry");
    const Bytes name = rest.slice(sizeof(header), header.name_length, "a member's name");
    const Bytes extra = rest.slice(sizeof(header) + name.size(), header.extra_length, "extra data");
    const Bytes entry =
        rest.slice(0, sizeof(header) + name.size() + extra.size() + header.comment_length,
                   "a zip directory entry");
    rest = rest.from(entry.size(), "a zip directory entry");
    if (!all && !is_regular_file(header, name.text())) continue;
    ZipMember member{name.text(), header.flags, header.method, header.crc32, 0, {}, entry};
    at_place([&] { return fmt::format("member {}", member.name); },
             [&] {
               const Extent extent = read_extent(header, extra);
               member.size = extent.size;
               member.stored = stored_bytes(file, member, extent);
             });
    members.push_back(member);
  }
  // Old writers let the 16-bit count wrap rather than use Zip64.
  if (static_cast<std::uint16_t>(entries) != static_cast<std::uint16_t>(directory.entries)) {
    throw InputError("the zip declares {} members but its directory holds {}", directory.entries,
                     entries);
  }
  refuse_overlap(members);
  return members;
}

ByteSource open_zip_member(const ZipMember& member) {
  return codec::open_stream(stream_format(member), member.stored);
}

Buffer unpack_zip_member(const ZipMember& member, const Work& work) {
  Buffer content = decode(member, work);
  const std::uint32_t actual = codec::crc32(content.bytes());
  if (actual != member.crc32) {
    throw InputError("the member is corrupt: its CRC-32 is {:08x}, but the zip declares {:08x}",
                     actual, member.crc32);
  }
  return content;
}

}  // namespace gpuship::archive
