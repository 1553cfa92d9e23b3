#include "formats/nvidia/fatbin.h"

#include "base/error.h"
#include "formats/codec/block.h"
#include "formats/object/elf.h"
#include "model/placement.h"

namespace gpuship::nvidia {
namespace {

struct ContainerHeader {
  std::uint32_t magic;
  std::uint16_t version, header_size;
  std::uint64_t entries_size;
};

struct EntryHeader {
  std::uint16_t kind, version;
  std::uint32_t header_size;  // in a pack's table: where the image starts in the decoded payload
  std::uint64_t payload_size;
  std::uint32_t compressed_size, options_offset;
  std::uint16_t minor, major;
  std::uint32_t sm, identifier_offset, identifier_length;
  std::uint64_t flags, key, decoded_size;
};
static_assert(sizeof(EntryHeader) == 64);

constexpr std::uint16_t kPtxKind = 0x1;
constexpr std::uint16_t kCubinKind = 0x2;
constexpr std::uint16_t kLtoKind = 0x8;
constexpr std::uint16_t kTileKind = 0x80;
constexpr std::uint16_t kPackKind = 0x100;
constexpr std::uint16_t kEntryVersion = 0x0101;

constexpr std::uint64_t kDebug = 0x2;
constexpr std::uint64_t kLz4 = 0x2000;
constexpr std::uint64_t kZstd = 0x8000;
constexpr std::uint64_t kObfuscated = 0x10000;
constexpr std::uint64_t kSpecific = 0x100000;
constexpr std::uint64_t kFamily = 0x200000;
// 64-bit, the host system (Linux, macOS, Windows), and a bit that cubins from sm_100 on carry.
constexpr std::uint64_t kNoBearingOnLoading = 0x1 | 0x10 | 0x20 | 0x40 | 0x1000000;
constexpr std::uint64_t kKnownFlags =
    kDebug | kLz4 | kZstd | kSpecific | kFamily | kNoBearingOnLoading;

ImageKind image_kind(std::uint16_t kind) {
  if (kind == kCubinKind) return ImageKind::cubin;
  if (kind == kPtxKind) return ImageKind::ptx;
  if (kind == kLtoKind) return ImageKind::lto;
  return kind == kTileKind ? ImageKind::tile : ImageKind::unknown;
}

std::string what_is_new(const EntryHeader& header, ImageKind kind) {
  const std::uint64_t known = kKnownFlags | (kind == ImageKind::lto ? kObfuscated : 0);
  if (kind == ImageKind::unknown) return fmt::format("an image of unknown kind {:#x}", header.kind);
  if (kind == ImageKind::tile) return "Tile IR, for which the driver's rules are not published";
  if (header.version != kEntryVersion) {
    return fmt::format("an entry of unknown version {:#x}", header.version);
  }
  if ((header.flags & ~known) != 0) {
    return fmt::format("an image with unknown flags {:#x}", header.flags & ~known);
  }
  return {};
}

Image describe(const EntryHeader& header) {
  Image image;
  image.kind = image_kind(header.kind);
  image.target.sm = header.sm;
  if ((header.flags & kFamily) != 0) image.target.variant = Variant::family;
  if ((header.flags & kSpecific) != 0) image.target.variant = Variant::specific;
  image.debug = (header.flags & kDebug) != 0;
  if (image.kind == ImageKind::ptx) image.ptx_isa = Version{header.major, header.minor};
  if (image.kind == ImageKind::cubin) image.cubin_abi = header.minor;
  image.not_understood = what_is_new(header, image.kind);
  return image;
}

// The first bytes share a page with the header, so these checks are free.
void check_payload_start(const Image& image, Bytes stored) {
  if (image.kind == ImageKind::lto || !image.not_understood.empty()) return;
  const Payload& payload = image.payload;
  if (payload.compression == Compression::zstd) {
    if (!stored.starts_with(codec::kZstdMagic)) throw InputError("its zstd frame is corrupt");
    const std::uint64_t in_frame = codec::zstd_decoded_size(stored).value_or(payload.decoded_bytes);
    if (in_frame != payload.decoded_bytes) {
      throw InputError("it is corrupt: the header declares {} decoded bytes and the zstd frame {}",
                       payload.decoded_bytes, in_frame);
    }
  } else if (payload.compression == Compression::none && image.kind == ImageKind::cubin &&
             !payload.packed_at && !stored.starts_with(object::kElfMagic)) {
    throw InputError("it is corrupt: a cubin must start with an ELF header");
  }
}

std::vector<Image> unpack_table(const EntryHeader& pack, Bytes header, const Payload& payload) {
  const auto count = header.read<std::uint32_t>(pack.options_offset, "the pack's image count");
  const Bytes table = header.table(pack.options_offset + 8ULL, count, sizeof(EntryHeader),
                                   "the pack's table of images");
  std::vector<Image> images;
  for (std::uint64_t at = 0; at < table.size(); at += sizeof(EntryHeader)) {
    const auto member = table.read<EntryHeader>(at, "a packed image's header");
    Image image = describe(member);
    if (image.not_understood.empty()) image.not_understood = what_is_new(pack, ImageKind::cubin);
    images.push_back(packed(std::move(image), payload, member.header_size, member.payload_size));
  }
  share_stored_bytes(images);
  return images;
}

// Returns the size of the entry.
std::uint64_t read_entry(Bytes entry, Budget& budget, Module& module) {
  const auto header = entry.read<EntryHeader>(0, "its header");
  if (header.header_size < sizeof(header)) {
    throw InputError("it is corrupt: a header cannot be {} bytes", header.header_size);
  }
  const Bytes head = entry.slice(0, header.header_size, "its header");
  Bytes stored = entry.slice(head.size(), header.payload_size, "its payload");
  Payload payload{stored.origin(), stored.size(), stored.size()};
  if ((header.flags & (kLz4 | kZstd)) != 0) {
    stored = stored.slice(0, header.compressed_size, "its compressed data");
    payload = {stored.origin(), stored.size(), header.decoded_size,
               (header.flags & kZstd) != 0 ? Compression::zstd : Compression::lz4};
  }
  budget.admit_image(payload.decoded_bytes);

  std::vector<Image> images;
  if (header.kind == kPackKind) {
    images = unpack_table(header, head, payload);
  } else {
    Image& image = images.emplace_back(describe(header));
    image.payload = payload;
    image.stored_bytes = payload.stored_bytes;
    image.decoded_bytes = payload.decoded_bytes;
  }
  budget.spend_entries(images.size() + (images.empty() ? 1 : 0));
  for (Image& image : images) {
    check_payload_start(image, stored);
    module.images.push_back(std::move(image));
  }
  if (module.source.empty() && header.identifier_offset != 0) {
    const std::string_view name =
        head.slice(header.identifier_offset, header.identifier_length, "its source name").text();
    module.source = name.substr(0, name.find('\0'));
  }
  return head.size() + header.payload_size;
}

}  // namespace

Bytes container_bytes(Bytes bytes) {
  const auto header = bytes.read<ContainerHeader>(0, "a fatbin header");
  if (!bytes.starts_with(kFatbinMagic)) {
    throw InputError("the fatbin at offset {:#x} is corrupt: it starts with {:#010x}",
                     bytes.origin(), header.magic);
  }
  if (header.version != 1 || header.header_size != sizeof(header)) {
    throw InputError("the fatbin at offset {:#x} has version {} and a header of {} bytes: {}",
                     bytes.origin(), header.version, header.header_size,
                     "corrupt, or newer than this gpuship");
  }
  const Bytes entries = bytes.slice(sizeof(header), header.entries_size, "a fatbin's content");
  return bytes.first(sizeof(header) + entries.size());
}

Module read_container(Bytes container, Budget& budget) {
  budget.spend_entries(1);
  Module module;
  module.offset = container.origin();
  module.bytes = container.size();
  for (Bytes rest = container.from(sizeof(ContainerHeader), "a fatbin"); !rest.empty();) {
    const std::uint64_t size =
        at_place([&] { return fmt::format("fatbin entry at offset {:#x}", rest.origin()); },
                 [&] { return read_entry(rest, budget, module); });
    rest = rest.from(size, "a fatbin entry");
  }
  return module;
}

Splice write_container(Bytes container, const Module& module, const std::vector<NewImage>& fates) {
  Splice entries;
  std::size_t index = 0;
  for (Bytes rest = container.from(sizeof(ContainerHeader), "a fatbin"); !rest.empty();) {
    auto header = rest.read<EntryHeader>(0, "an entry");
    const Bytes entry = rest.slice(0, header.header_size + header.payload_size, "an entry");
    rest = rest.from(entry.size(), "an entry");
    const NewImage* fate = nullptr;
    for (; index < fates.size() &&
           module.images[index].payload.offset == entry.origin() + header.header_size;
         ++index)
      fate = &fates[index];
    if (fate == nullptr || (fate->kept && !fate->stored)) entries.add(entry);
    if (fate == nullptr || !fate->kept || !fate->stored) continue;
    const std::uint64_t size = fate->stored->bytes().size();
    const bool compressed = fate->compression != Compression::none;
    header.flags &= ~(kLz4 | kZstd);
    if (compressed) header.flags |= fate->compression == Compression::zstd ? kZstd : kLz4;
    header.payload_size = round_up(size, 8);
    header.compressed_size = compressed ? static_cast<std::uint32_t>(size) : 0;
    header.decoded_size = compressed ? fate->decoded_bytes : 0;
    entries.add(Splice::of(header));
    entries.add(entry.slice(sizeof(header), header.header_size - sizeof(header), "a header"));
    entries.add(*fate->stored);
    entries.add_zeros(header.payload_size - size);
  }
  auto header = container.read<ContainerHeader>(0, "a fatbin header");
  header.entries_size = entries.size();
  Splice whole = Splice::of(header);
  whole.add(entries);
  return whole;
}

std::vector<Module> read_containers(Bytes bytes, Budget& budget) {
  std::vector<Module> modules;
  while (true) {
    const std::size_t start = bytes.text().find_first_not_of('\0');
    if (start == std::string_view::npos) return modules;
    const Bytes container = container_bytes(bytes.from(start, "a fatbin"));
    modules.push_back(read_container(container, budget));
    bytes = bytes.from(start + container.size(), "a fatbin");
  }
}

}  // namespace gpuship::nvidia
