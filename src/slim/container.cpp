#include "slim/container.h"

#include <algorithm>

#include "formats/amd/bundle.h"
#include "formats/codec/encode.h"
#include "formats/nvidia/fatbin.h"
#include "formats/object/debug_data.h"
#include "scan/image.h"

namespace gpuship::slim {
namespace {

constexpr int kDefaultLevel = 5;

class ContainerWriter {
 public:
  ContainerWriter(Bytes file, const Module& module, const std::vector<bool>& kept,
                  const Context& context)
      : file_(file),
        module_(module),
        context_(context),
        workspace_(context.work.workspace),
        // Host code may decode such images itself.
        may_recode_(module.role != Role::host_picked),
        level_(context.options.level.value_or(kDefaultLevel)) {
    for (std::size_t index = 0; index < kept.size(); ++index)
      fates_.push_back({.kept = kept[index], .decoded_bytes = module.images[index].decoded_bytes});
  }

  NewContainer run() {
    const Bytes container = file_.slice(module_.offset, module_.bytes, "a container");
    NewContainer result{
        module_.vendor == Vendor::amd ? write_bundle(container) : write_fatbin(container),
        {.vendor = module_.vendor, .role = module_.role}};
    if (result.content && result.content->size() >= container.size()) result.content.reset();
    for (std::size_t index = 0; index < fates_.size(); ++index) {
      if (result.content && !fates_[index].kept) continue;
      const Image& image = module_.images[index];
      result.module.images.push_back(
          {.kind = image.kind,
           .target = image.target,
           .decoded_bytes = result.content ? fates_[index].decoded_bytes : image.decoded_bytes});
    }
    return result;
  }

 private:
  bool any_changes() const {
    return std::ranges::any_of(fates_,
                               [](const NewImage& fate) { return !fate.kept || fate.stored; });
  }

  bool wants_compressing(const Image& image) const {
    return may_recode_ && context_.options.compress &&
           (image.payload.compression != Compression::zstd || context_.options.level);
  }

  bool wants_stripping(const Image& image) const {
    return may_recode_ && context_.options.strip_debug && can_decode(image) &&
           (image.kind == ImageKind::cubin || image.kind == ImageKind::amdgpu);
  }

  std::optional<Buffer> stripped(const Image& image, Bytes decoded) const {
    if (!wants_stripping(image)) return std::nullopt;
    std::optional<Splice> rest = object::without_debug_data(object::ElfFile(decoded));
    if (!rest) return std::nullopt;
    if (image.kind == ImageKind::cubin) rest->pad_to(8);
    return rest->joined(workspace_);
  }

  // Stripping alone keeps each image's codec, and so the oldest driver.
  void recode(const Image& image, NewImage& fate) const {
    if (!fate.kept || !can_decode(image) || image.payload.packed_at ||
        (!wants_compressing(image) && !wants_stripping(image)))
      return;
    const Buffer whole = scan::ImageDecoder(file_, context_.work).decode_payload(image);
    const std::optional<Buffer> smaller = stripped(image, whole.bytes());
    if (!smaller && !wants_compressing(image)) return;
    const Buffer decoded = smaller.value_or(whole);
    const Compression codec =
        context_.options.compress ? Compression::zstd : image.payload.compression;
    Buffer stored = decoded;
    if (codec == Compression::zstd)
      stored = codec::encode_zstd(decoded.bytes(), level_, false, workspace_);
    if (codec == Compression::lz4) stored = codec::encode_lz4(decoded.bytes(), workspace_);
    if (round_up(stored.bytes().size(), 8) < round_up(image.stored_bytes, 8))
      fate = {true, context_.spool.keep(stored.bytes()), codec, decoded.bytes().size()};
  }

  std::optional<Splice> write_fatbin(Bytes container) {
    context_.work.pool.for_each(
        fates_.size(), [&](std::size_t index) { recode(module_.images[index], fates_[index]); });
    if (!any_changes()) return std::nullopt;
    return nvidia::write_container(container, module_, fates_);
  }

  std::optional<Splice> write_bundle(Bytes container) {
    if (module_.images.empty()) return std::nullopt;
    const Image& first = module_.images.front();
    const bool any_kept = std::ranges::any_of(fates_, &NewImage::kept);
    const bool compress = any_kept && wants_compressing(first);
    if (first.ccob_version == 1 ||
        !(any_changes() || compress || std::ranges::any_of(module_.images, [&](const Image& image) {
            return wants_stripping(image);
          })))
      return std::nullopt;
    const Buffer plain = first.ccob_version == 0
                             ? Buffer(container.rebased())
                             : scan::ImageDecoder(file_, context_.work).decode_payload(first);
    for (std::size_t index = 0; index < fates_.size(); ++index) {
      const Image& image = module_.images[index];
      const Bytes code = plain.bytes().slice(
          image.payload.packed_at.value_or(image.payload.offset - module_.offset),
          image.decoded_bytes, "an image");
      if (const auto smaller = fates_[index].kept ? stripped(image, code.rebased()) : std::nullopt)
        fates_[index] = {true, context_.spool.keep(smaller->bytes()), Compression::none,
                         smaller->bytes().size()};
    }
    if (!any_changes() && !compress) return std::nullopt;
    Splice bundle = amd::write_bundle(plain.bytes(), fates_, context_.work.budget);
    if (first.ccob_version == 0 && !compress) return bundle;
    return amd::compress_bundle(bundle.joined(workspace_).bytes(), first.ccob_version, level_,
                                workspace_, context_.spool);
  }

  Bytes file_;
  const Module& module_;
  const Context& context_;
  Workspace& workspace_;
  bool may_recode_;
  int level_;
  std::vector<NewImage> fates_;
};

}  // namespace

NewContainer rewrite_container(Bytes file, const Module& module, const std::vector<bool>& kept,
                               const Context& context) {
  return ContainerWriter(file, module, kept, context).run();
}

}  // namespace gpuship::slim
