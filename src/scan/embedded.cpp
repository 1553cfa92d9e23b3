#include "scan/embedded.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/magic_search.h"
#include "formats/amd/bundle.h"
#include "formats/amd/code_object.h"
#include "formats/codec/block.h"
#include "formats/nvidia/cubin.h"
#include "formats/nvidia/fatbin.h"
#include "formats/nvidia/ptx.h"
#include "formats/object/elf.h"
#include "model/placement.h"
#include "scan/image.h"

namespace gpuship::scan {
namespace {

constexpr std::string_view kPtxMagic = ".version ";
constexpr Magics kMagics = {nvidia::kFatbinMagic, codec::kZstdMagic,
                            object::kElf64Magic,  kPtxMagic,
                            amd::kBundleMagic,    amd::kCompressedMagic};

struct Found {
  std::optional<Module> module;
  std::uint64_t size = 0;  // bytes in which no other magic needs a look
};

Found single_image(Image image) {
  const Payload payload = image.payload;
  return {Module{.vendor = vendor_of(image.target),
                 .offset = payload.offset,
                 .images = {std::move(image)}},
          payload.stored_bytes};
}

Found try_container(Bytes bytes, const Work& work) {
  const Bytes container = nvidia::container_bytes(bytes);
  Module module = nvidia::read_container(container, work.budget);
  if (module.images.empty()) return {};
  return {std::move(module), container.size()};
}

Found try_compressed_cubin(Bytes bytes, const Work& work) {
  const std::optional<std::uint64_t> decoded = codec::zstd_decoded_size(bytes);
  if (!decoded) return {};
  // zstd decodes a whole block to give its first bytes.
  work.budget.spend_decoded(std::min(*decoded, 128 * kKiB));
  std::array<std::uint8_t, sizeof(Elf64_Ehdr)> header{};
  codec::decode_zstd_start(bytes, header);
  if (!nvidia::is_cubin(as_bytes(header))) return {};
  const std::optional<std::uint64_t> stored = codec::zstd_frame_size(bytes);
  if (!stored) return {.size = bytes.size()};
  work.budget.admit_image(*decoded);
  Image image = placed(nvidia::describe_cubin(as_bytes(header)), bytes.first(*stored));
  image.payload.compression = Compression::zstd;
  image.payload.decoded_bytes = image.decoded_bytes = *decoded;
  return single_image(std::move(image));
}

Found try_elf(Bytes bytes, const Work& work) {
  if (!nvidia::is_cubin(bytes) && !amd::is_code_object(bytes)) return {};
  work.budget.spend_decoded(bytes.read<Elf64_Ehdr>(0, "an ELF header").e_shnum *
                            sizeof(Elf64_Shdr));
  return single_image(read_loose_elf(bytes.first(object::ElfFile(bytes).extent())));
}

Found try_bundle(Bytes bytes, const Work& work) {
  amd::Bundle bundle = amd::read_bundle(bytes, work);
  if (bundle.module.images.empty()) return {};
  return {std::move(bundle.module), bundle.size};
}

Found try_ptx(Bytes bytes) {
  std::optional<Image> image = nvidia::describe_ptx(bytes.first(kKiB));
  if (!image) return {};
  const Bytes text = bytes.first(bytes.text().find('\0'));
  try {
    // Compilers and linkers hold fragments of PTX that are no module.
    if (!nvidia::read_ptx(text).kernels.empty())
      return single_image(placed(std::move(*image), text));
  } catch (const InputError&) {
    return {.size = text.size()};
  }
  return {.size = text.size()};
}

Found try_at(Bytes bytes, const Work& work) {
  try {
    if (bytes.starts_with(nvidia::kFatbinMagic)) return try_container(bytes, work);
    if (bytes.starts_with(codec::kZstdMagic)) return try_compressed_cubin(bytes, work);
    if (amd::is_bundle(bytes)) return try_bundle(bytes, work);
    return bytes.starts_with(kPtxMagic) ? try_ptx(bytes) : try_elf(bytes, work);
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

std::vector<Module> find_embedded(Bytes region, const Work& work) {
  constexpr std::uint64_t kChunk = 4 * kMiB;
  std::vector<std::vector<std::uint64_t>> candidates((region.size() + kChunk - 1) / kChunk);
  work.pool.for_each(candidates.size(), [&](std::size_t chunk) {
    const std::uint64_t begin = chunk * kChunk;
    candidates[chunk] =
        find_magics(region, begin, std::min(begin + kChunk, region.size()), kMagics);
    work.budget.spend_entries(candidates[chunk].size());
  });
  std::vector<Module> modules;
  std::uint64_t resume = 0;
  for (const std::vector<std::uint64_t>& offsets : candidates) {
    for (const std::uint64_t offset : offsets) {
      if (offset < resume) continue;
      Found found = try_at(region.from(offset, "embedded code"), work);
      resume = offset + found.size;
      if (!found.module) continue;
      found.module->role = Role::host_picked;
      modules.push_back(std::move(*found.module));
    }
  }
  return modules;
}

}  // namespace gpuship::scan
