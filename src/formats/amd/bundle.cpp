#include "formats/amd/bundle.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "formats/amd/code_object.h"
#include "formats/codec/block.h"
#include "formats/codec/digest.h"
#include "formats/codec/encode.h"
#include "formats/codec/stream.h"
#include "model/placement.h"

namespace gpuship::amd {
namespace {

constexpr std::string_view kBitcodeMagic = "BC\xC0\xDE";

struct Entry {
  std::string_view id;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// Returns where the table ends.
std::uint64_t read_table(Bytes bundle, std::vector<Entry>& entries, Budget& budget) {
  if (!bundle.starts_with(kBundleMagic)) throw InputError("it is corrupt: no bundle starts there");
  const auto count = bundle.read<std::uint64_t>(kBundleMagic.size(), "the bundle's entry count");
  std::uint64_t at = kBundleMagic.size() + sizeof(count);
  for (std::uint64_t index = 0; index < count; ++index) {
    const auto [offset, size, length] = bundle.read<std::array<std::uint64_t, 3>>(at, "an entry");
    const Bytes id = bundle.slice(at + 24, length, "an entry's id");
    budget.spend_entries(1);
    entries.push_back({id.text(), offset, size});
    at += 24 + id.size();
  }
  return at;
}

bool has_other_code(const std::vector<Entry>& entries) {
  return std::ranges::any_of(entries, [](const Entry& entry) {
    return !entry.id.starts_with("host-") && !may_be_for_amd(entry.id);
  });
}

Bundle read_plain(Bytes bytes, Budget& budget) {
  std::vector<Entry> entries;
  Bundle bundle{.size = read_table(bytes, entries, budget)};
  bundle.has_other_code = has_other_code(entries);
  for (const Entry& entry : entries) {
    // The runtime takes an empty entry for an absent one.
    if (entry.size == 0) continue;
    const Bytes content = bytes.slice(entry.offset, entry.size, fmt::format("entry {}", entry.id));
    bundle.size = std::max(bundle.size, entry.offset + entry.size);
    if (auto image = describe_entry(entry.id, content)) {
      budget.admit_image(content.size());
      bundle.module.images.push_back(placed(std::move(*image), content));
    }
  }
  return bundle;
}

struct CompressedHeader {
  unsigned version = 0;
  Payload payload;
  Bytes stored;
};

// Version 1 declares no size, so it ends where its stream does.
std::uint64_t stream_length(Bytes stream, const Payload& payload, const Work& work) {
  if (payload.compression == Compression::zstd) {
    if (const auto size = codec::zstd_frame_size(stream)) return *size;
    throw InputError("the zstd data is cut short or corrupt");
  }
  work.will_decode(payload.decoded_bytes);
  std::uint64_t length = 0;
  work.workspace.fill(payload.decoded_bytes,
                      [&](MutableBytes out) { length = codec::decode_zlib(stream, out); });
  return length;
}

CompressedHeader read_compressed_header(Bytes bytes, const Work& work) {
  constexpr std::string_view kWhat = "a compressed bundle's header";
  const unsigned version = bytes.read<std::uint16_t>(4, kWhat);
  const unsigned method = bytes.read<std::uint16_t>(6, kWhat);
  if (version < 1 || version > 3 || method > 1) {
    throw InputError("it has version {} and method {}: corrupt, or newer than this gpuship",
                     version, method);
  }
  CompressedHeader header{version,
                          {.compression = method == 0 ? Compression::zlib : Compression::zstd}};
  Payload& payload = header.payload;
  const auto size_at = [&](std::uint64_t index) -> std::uint64_t {
    return version == 3 ? bytes.read<std::uint64_t>(8 + (8 * index), kWhat)
                        : bytes.read<std::uint32_t>(8 + (4 * index), kWhat);
  };
  payload.decoded_bytes = size_at(version == 1 ? 0 : 1);
  work.budget.admit_file(payload.decoded_bytes);
  if (version == 1) {
    const Bytes stream = bytes.from(20, kWhat);
    header.stored = stream.first(stream_length(stream, payload, work));
  } else {
    header.stored =
        bytes.slice(0, size_at(0), "a compressed bundle").from(version == 2 ? 24 : 32, kWhat);
  }
  payload.offset = header.stored.origin();
  payload.stored_bytes = header.stored.size();
  return header;
}

Bundle read_compressed(Bytes bytes, const Work& work) {
  // The runtime needs the table to fit in 4 KiB.
  constexpr std::uint64_t kLongestTable = 64 * kKiB;
  const auto [version, payload, stored] = read_compressed_header(bytes, work);
  std::vector<std::uint8_t> start(std::min(payload.decoded_bytes, kLongestTable));
  work.budget.spend_decoded(start.size());
  start.resize(payload.compression == Compression::zstd
                   ? codec::decode_zstd_start(stored, start)
                   : codec::open_stream(codec::StreamFormat::zlib, stored)(start));
  std::vector<Entry> entries;
  read_table(as_bytes(start), entries, work.budget);

  Bundle bundle{.size = stored.origin() - bytes.origin() + stored.size(),
                .has_other_code = has_other_code(entries)};
  for (const Entry& entry : entries) {
    std::optional<Image> image = entry.size == 0 ? std::nullopt : describe_entry(entry.id, {});
    if (!image) continue;
    work.budget.admit_image(entry.size);
    image->ccob_version = version;
    bundle.module.images.push_back(packed(std::move(*image), payload, entry.offset, entry.size));
  }
  share_stored_bytes(bundle.module.images);
  return bundle;
}

Image describe_offload_image(std::string_view triple, std::string_view arch, Bytes content) {
  if (!triple.starts_with("nvptx")) {
    return describe_entry(fmt::format("hip-{}--{}", triple, arch), content)
        .value_or(Image{.not_understood = "host code"});
  }
  Image image{.not_understood = "relocatable NVIDIA code from clang, which only its link resolves"};
  strip_prefix(arch, "sm_");
  image.target.sm =
      static_cast<unsigned>(parse_number(arch.substr(0, arch.find_first_of("af"))).value_or(0));
  return image;
}

}  // namespace

bool is_bundle(Bytes start) {
  // "CCOB" alone could start a text; a version follows it.
  return start.starts_with(kBundleMagic) ||
         (start.starts_with(kCompressedMagic) && start.holds(0, 8) && start.text()[5] == '\0');
}

bool may_be_for_amd(std::string_view id) {
  if (id.starts_with("host-")) return false;
  // SYCL, OpenMP and chipStar bundle their code for other devices in the same way.
  const std::string_view triple = id.substr(id.find('-') + 1);
  constexpr std::array kOthers = {"spir", "nvptx", "fpga", "native_cpu", "x86_64", "aarch64"};
  return contains(triple, "-amd-") ||
         std::ranges::none_of(kOthers, [&](const char* cpu) { return triple.starts_with(cpu); });
}

std::optional<Image> describe_entry(std::string_view id, Bytes start) {
  id = id.substr(0, id.find('\0'));
  if (!may_be_for_amd(id)) return std::nullopt;
  Image image;
  // <kind>-<triple>-<target id>, where the triple has three or four parts and the target has
  // hyphens.
  const std::size_t at = std::min(id.find("-gfx"), id.find("-amdgcnspirv"));
  const auto target =
      at == std::string_view::npos ? std::nullopt : parse_target_id(id.substr(at + 1));
  if (!target) {
    image.target.chip = "unknown";
    image.not_understood = fmt::format("a bundle entry for {}", id);
    return image;
  }
  if (target->chip == "amdgcnspirv") {
    image.kind = ImageKind::spirv;
  } else {
    image.kind = ImageKind::amdgpu;
    if (!start.empty() && !start.starts_with(kBitcodeMagic)) image = describe_code_object(start);
  }
  if (start.starts_with(kBitcodeMagic)) image.kind = ImageKind::bitcode;
  if (!image.target.chip.empty() && image.target.chip != target->chip) {
    throw InputError("entry {} is corrupt or mislabelled: the code inside is for {}", id,
                     image.target.chip);
  }
  image.target = *target;
  return image;
}

Bundle read_bundle(Bytes bytes, const Work& work) {
  return at_place([&] { return fmt::format("offload bundle at offset {:#x}", bytes.origin()); },
                  [&] {
                    Bundle bundle = bytes.starts_with(kCompressedMagic)
                                        ? read_compressed(bytes, work)
                                        : read_plain(bytes, work.budget);
                    bundle.module.vendor = Vendor::amd;
                    bundle.module.offset = bytes.origin();
                    bundle.module.bytes = bundle.size;
                    return bundle;
                  });
}

std::vector<Module> read_bundles(Bytes bytes, const Work& work) {
  std::vector<Module> modules;
  while (true) {
    const std::size_t start = bytes.text().find_first_not_of('\0');
    if (start == std::string_view::npos) return modules;
    Bundle bundle = read_bundle(bytes.from(start, "a bundle"), work);
    if (bundle.module.images.empty() && bundle.has_other_code)
      bundle.module.content = Content::nothing;
    modules.push_back(std::move(bundle.module));
    bytes = bytes.from(start + bundle.size, "a bundle");
  }
}

Splice write_bundle(Bytes bundle, const std::vector<NewImage>& fates, Budget& budget) {
  std::vector<Entry> entries;
  read_table(bundle, entries, budget);
  std::uint64_t alignment = 4 * kKiB;
  std::uint64_t table_size = kBundleMagic.size() + 8;
  std::vector<std::pair<std::string_view, Buffer>> kept;
  auto fate = fates.begin();
  for (const Entry& entry : entries) {
    Buffer content(entry.size == 0 ? Bytes() : bundle.slice(entry.offset, entry.size, "an entry"));
    if (entry.size > 0 && may_be_for_amd(entry.id)) {
      if (fate == fates.end()) throw InputError("the bundle changed while it was being read");
      while (entry.offset % alignment != 0) alignment /= 2;
      content = fate->stored.value_or(content);
      if (!(fate++)->kept) continue;
    }
    kept.emplace_back(entry.id, content);
    table_size += 24 + entry.id.size();
  }
  Splice table;
  Splice data;
  table.add_copy(kBundleMagic);
  table.add(Splice::of(std::uint64_t{kept.size()}));
  const bool any_data =
      std::ranges::any_of(kept, [](const auto& entry) { return !entry.second.bytes().empty(); });
  const std::uint64_t start = any_data ? round_up(table_size, alignment) : table_size;
  for (const auto& [id, content] : kept) {
    data.pad_to(alignment);
    table.add(Splice::of(
        std::array<std::uint64_t, 3>{start + data.size(), content.bytes().size(), id.size()}));
    table.add_copy(id);
    data.add(content);
  }
  table.add_zeros(start - table_size);
  table.add(data);
  return table;
}

Splice compress_bundle(Bytes plain, unsigned version, int level, Workspace& workspace,
                       Spool& spool) {
  constexpr std::uint16_t kZstdMethod = 1;
  const Buffer stored = spool.keep(codec::encode_zstd(plain, level, true, workspace).bytes());
  const bool wide = version > 2 || plain.size() > UINT32_MAX / 2;
  Splice bundle;
  bundle.add_copy(kCompressedMagic);
  bundle.add(Splice::of(
      std::array<std::uint16_t, 2>{static_cast<std::uint16_t>(wide ? 3 : 2), kZstdMethod}));
  for (const std::uint64_t size : {stored.bytes().size() + (wide ? 32 : 24), plain.size()})
    bundle.add(wide ? Splice::of(size) : Splice::of(static_cast<std::uint32_t>(size)));
  bundle.add_copy(codec::md5(plain).substr(0, 8));
  bundle.add(stored);
  return bundle;
}

std::vector<Module> read_offload_binaries(Bytes section, Budget& budget) {
  struct Header {
    std::uint32_t magic, version;
    std::uint64_t size, entry_offset, entry_size_or_count;
  };
  struct ImageEntry {
    std::uint16_t kind, producer;
    std::uint32_t flags;
    std::uint64_t strings_offset, strings, image_offset, image_size;
  };
  std::vector<Module> modules = {{.vendor = Vendor::nvidia}, {.vendor = Vendor::amd}};
  for (Bytes rest = section; rest.text().find_first_not_of('\0') != std::string_view::npos;) {
    const auto header = rest.read<Header>(0, "an offload binary");
    if (header.magic != 0xAD10FF10 || header.version < 1 || header.version > 2 ||
        header.size < sizeof(header)) {
      throw InputError("the offload binary at offset {:#x} is corrupt, or newer than this gpuship",
                       rest.origin());
    }
    const Bytes binary = rest.slice(0, header.size, "an offload binary");
    const Bytes entries =
        binary.table(header.entry_offset, header.version == 1 ? 1 : header.entry_size_or_count,
                     sizeof(ImageEntry), "an offload entry");
    for (std::uint64_t at = 0; at < entries.size(); at += sizeof(ImageEntry)) {
      const auto entry = entries.read<ImageEntry>(at, "an offload entry");
      // Version 2 adds the size of the value to each pair of offsets.
      const std::uint64_t pair_size = header.version == 1 ? 16 : 24;
      const Bytes pairs =
          binary.table(entry.strings_offset, entry.strings, pair_size, "offload strings");
      budget.spend_entries(entry.strings + 1);
      const auto value_of = [&](std::string_view key) {
        for (std::uint64_t pair = 0; pair < pairs.size(); pair += pair_size) {
          const auto [name, value] = pairs.read<std::array<std::uint64_t, 2>>(pair, "a string");
          if (binary.from(name, "a key").first(kKiB).c_string(0, "a key") == key)
            return binary.c_string(value, "a value");
        }
        return std::string_view();
      };
      const Bytes content = binary.slice(entry.image_offset, entry.image_size, "an offload image");
      const std::string_view triple = value_of("triple");
      if (!triple.starts_with("nvptx") && !may_be_for_amd(fmt::format("hip-{}", triple))) continue;
      Image image = placed(describe_offload_image(triple, value_of("arch"), content), content);
      modules[image.target.chip.empty() ? 0 : 1].images.push_back(std::move(image));
    }
    rest = rest.from(std::min((header.size + 7) / 8 * 8, rest.size()), "an offload binary");
  }
  std::erase_if(modules, [](const Module& module) { return module.images.empty(); });
  for (Module& module : modules) {
    module.offset = section.origin();
    module.role = Role::prelink;
  }
  return modules;
}

}  // namespace gpuship::amd
