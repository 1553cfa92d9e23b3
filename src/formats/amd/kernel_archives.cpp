#include "formats/amd/kernel_archives.h"

#include <array>
#include <map>

#include "base/error.h"
#include "formats/amd/bundle.h"
#include "formats/amd/code_object.h"
#include "formats/amd/msgpack.h"
#include "formats/codec/stream.h"
#include "model/placement.h"

namespace gpuship::amd {
namespace {

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct Contents {
  struct Item {
    std::uint64_t ordinal = UINT64_MAX;
    std::uint64_t decoded_bytes = 0;
  };

  std::string scheme;
  std::map<std::string, std::map<std::string, Item>> items;  // by key, then by target id
  std::map<std::uint64_t, Extent> blobs;
  Extent frames;
};

Contents read_contents(Bytes toc, Budget& budget) {
  Contents contents;
  walk_msgpack(toc, [&](const std::vector<Step>& path, const Scalar& value) {
    if (path.empty()) return;
    const std::string& top = path.front().key;
    const std::string& last = path.back().key;
    const std::uint64_t number = value.number.value_or(0);
    budget.spend_entries(1);
    if (top == "compression_scheme") contents.scheme = value.text;
    if (top == "zstd_offset") contents.frames.offset = number;
    if (top == "zstd_size") contents.frames.size = number;
    if (top == "blobs" && path.size() == 3) {
      if (last == "offset") contents.blobs[path[1].index].offset = number;
      if (last == "size") contents.blobs[path[1].index].size = number;
    }
    if (top == "toc" && path.size() == 4) {
      Contents::Item& item = contents.items[path[1].key][path[2].key];
      if (last == "ordinal") item.ordinal = number;
      if (last == "original_size") item.decoded_bytes = number;
    }
  });
  return contents;
}

// A count, then a length and a zstd frame for each ordinal.
void find_frames(Bytes file, Contents& contents, Budget& budget) {
  const Bytes frames = file.slice(contents.frames.offset, contents.frames.size, "the zstd frames");
  const auto count = frames.read<std::uint32_t>(0, "the count of frames");
  std::uint64_t at = sizeof(count);
  for (std::uint64_t ordinal = 0; ordinal < count; ++ordinal) {
    const Bytes frame =
        frames.slice(at + 4, frames.read<std::uint32_t>(at, "a frame's length"), "a frame");
    budget.spend_entries(1);
    contents.blobs[ordinal] = {frame.origin(), frame.size()};
    at += 4 + frame.size();
  }
}

}  // namespace

bool is_kpack(Bytes start) {
  return start.starts_with("KPAK") && start.holds(0, 8) && start.text()[7] == '\0';
}

bool is_aks2(Bytes start) {
  return start.starts_with("AKS2") && start.first(16).text().find('\0') != std::string_view::npos;
}

std::vector<Module> read_kpack(Bytes file, Budget& budget) {
  if (const auto version = file.read<std::uint32_t>(4, "the kpack header"); version != 1) {
    throw InputError("the kpack archive has version {}: corrupt, or newer than this gpuship",
                     version);
  }
  Contents contents = read_contents(
      file.from(file.read<std::uint64_t>(8, "the kpack header"), "the table of contents"), budget);
  const bool compressed = contents.scheme == "zstd-per-kernel";
  if (!compressed && contents.scheme != "none") {
    throw InputError("the kpack archive has the unknown compression scheme \"{}\"",
                     contents.scheme);
  }
  if (compressed) find_frames(file, contents, budget);
  std::vector<Module> modules;
  for (const auto& [key, targets] : contents.items) {
    Module& module = modules.emplace_back(
        Module{.vendor = Vendor::amd, .role = Role::kpack_entry, .source = key});
    for (const auto& [target, item] : targets) {
      const auto blob = contents.blobs.find(item.ordinal);
      if (blob == contents.blobs.end())
        throw InputError("the kpack archive is corrupt: {} for {} has no data", key, target);
      const Bytes stored = file.slice(blob->second.offset, blob->second.size, "a code object");
      Image image = placed(
          describe_entry("hip-" + target, compressed ? Bytes() : stored).value_or(Image()), stored);
      image.in_kpack = true;
      if (compressed) {
        image.payload.compression = Compression::zstd;
        image.payload.decoded_bytes = image.decoded_bytes = item.decoded_bytes;
      }
      budget.admit_image(image.decoded_bytes);
      module.offset = stored.origin();
      module.images.push_back(std::move(image));
    }
  }
  return modules;
}

KpackReference read_kpack_reference(Bytes section) {
  KpackReference reference;
  walk_msgpack(section, [&](const std::vector<Step>& path, const Scalar& value) {
    if (path.empty()) return;
    if (path.front().key == "kernel_name") reference.name = value.text;
    if (path.front().key == "kpack_search_paths") reference.search_paths.emplace_back(value.text);
  });
  if (reference.name.empty()) throw InputError("the kpack reference is corrupt: it has no name");
  return reference;
}

Module read_aks2(Bytes file, const Work& work) {
  const auto [size, count, directory_size] =
      file.read<std::array<std::uint32_t, 3>>(4, "the AKS2 header");
  const Bytes stored = file.from(16, "the AKS2 data");
  const Payload payload{stored.origin(), stored.size(), size, Compression::xz};
  work.will_decode(size);
  const Buffer decoded = work.workspace.collect(
      size + 1ULL, [&, stream = codec::open_stream(codec::StreamFormat::xz, stored),
                    left = size + 1ULL](MutableBytes out) mutable {
        const std::size_t given = stream(out.first(std::min<std::uint64_t>(out.size(), left)));
        left -= given;
        return given;
      });
  if (decoded.bytes().size() != size)
    throw InputError("the AKS2 data is corrupt: it does not give the {} bytes declared", size);

  Module module{.vendor = Vendor::amd, .role = Role::host_picked};
  Bytes directory = decoded.bytes().slice(0, directory_size, "the AKS2 directory");
  for (std::uint32_t index = 0; index < count; ++index) {
    const auto [shared, threads, offset, length, name_length] =
        directory.read<std::array<std::uint32_t, 5>>(0, "an AKS2 entry");
    directory = directory.from(20ULL + name_length, "an AKS2 entry");
    work.budget.spend_entries(1);
    if (length == 0) continue;  // a variant that failed to compile
    const Bytes object =
        decoded.bytes().slice(std::uint64_t{directory_size} + offset, length, "an AKS2 image");
    Image image = describe_code_object(object);
    if (image.target.chip.empty()) image.target = read_code_object(object, false).target;
    module.images.push_back(packed(std::move(image), payload, object.origin(), length));
  }
  share_stored_bytes(module.images);
  return module;
}

}  // namespace gpuship::amd
