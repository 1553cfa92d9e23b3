#include "slim/image.h"

#include <algorithm>

#include "base/error.h"
#include "formats/archive/image_editor.h"
#include "formats/codec/digest.h"
#include "formats/codec/encode.h"
#include "scan/file_tree.h"
#include "slim/layers.h"

namespace gpuship::slim {
namespace {

archive::NewLayer write_layer(const Tar& tar, const Context& context) {
  const Work& work = context.work;
  Buffer blob = tar.packed(kLevelOfLayers, work).joined(work.workspace);
  const Buffer plain = tar.verify(blob, work);
  return {std::move(blob), "sha256:" + codec::sha256_in_hex(plain.bytes())};
}

// Nothing if the tar is no image.
std::optional<SavedImage> image_in(const archive::TarEditor& tar) {
  const std::vector<archive::Member>& members = tar.members();
  SavedImage saved;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const archive::Member& member = members[index];
    const std::string name = scan::rooted(member.name);
    if (member.type == archive::Member::Type::file && !member.sparse)
      saved.files[name] = tar.content(index);
    if (member.link.empty()) continue;
    saved.links[name] =
        scan::rooted(member.type == archive::Member::Type::hard_link ? member.link
                                                                     : name + "/../" + member.link);
  }
  return archive::read_image_manifests(saved.files).empty() ? std::nullopt : std::optional(saved);
}

}  // namespace

bool slim_image(const std::string& path, SavedImage& saved, Outcome& outcome,
                const Context& context) {
  std::vector<archive::ImageChange> images;
  bool changed = false;
  for (archive::ContainerImage& listed : archive::read_image_manifests(saved.files)) {
    auto& [image, layers] = images.emplace_back(archive::ImageChange{std::move(listed)});
    std::vector<Tar> tars;
    for (std::string& layer : image.layers) {
      layer = scan::rooted(layer);
      if (saved.links.contains(layer)) layer = saved.links.at(layer);
      if (!saved.files.contains(layer)) throw InputError("its layer {} is missing", layer);
      at_place([&] { return layer; },
               [&] { tars.emplace_back(saved.files.at(layer), context.work); });
    }
    std::ranges::move(slim_layers(tars, path, image.label, context),
                      std::back_inserter(outcome.changes));
    outcome.is_checking = true;
    for (std::size_t place = 0; place < tars.size(); ++place) {
      if (tars[place].editor.has_changes()) layers[place] = write_layer(tars[place], context);
    }
    outcome.is_checking = false;
    changed = changed || !layers.empty();
  }
  if (changed) archive::replace_layers(images, saved.files);
  return changed;
}

std::optional<Buffer> slim_tar(const std::string& path, const Buffer& file, const Store& store,
                               Outcome& outcome, const Context& context) {
  const Work& work = context.work;
  std::vector<Tar> tars = {Tar(file, work)};
  Tar& tar = tars.front();
  if (std::optional<SavedImage> saved = image_in(tar.editor)) {
    if (!slim_image(path, *saved, outcome, context)) return std::nullopt;
    const Splice content = archive::write_tar(saved->files);
    Buffer stored = store(
        tar.format ? Splice(codec::encode_stream(*tar.format, content, kLevelOfLayers, work.pool))
                   : content);
    outcome.is_checking = true;
    if (!content.equals(plain_tar(stored, work).bytes())) throw InputError("it reads back changed");
    return stored;
  }
  outcome.changes = slim_layers(tars, path, "", context);
  if (!tar.editor.has_changes()) return std::nullopt;
  Buffer stored = store(tar.packed(kLevelOfPackages, work));
  outcome.is_checking = true;
  tar.verify(stored, work);
  return stored;
}

}  // namespace gpuship::slim
