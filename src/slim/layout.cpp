#include "slim/layout.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/interruption.h"
#include "base/nested_path.h"
#include "slim/folder.h"

namespace gpuship::slim {

std::optional<std::string> layout_name(const Inventory& inventory) {
  const std::string name =
      inventory.artifact.substr(0, inventory.artifact.find_last_not_of('/') + 1);
  const bool is_root =
      std::ranges::any_of(inventory.container_images, [&](const ImageDemands& image) {
        return image.root.starts_with(NestedPath::of_member(name, ""));
      });
  return is_root ? std::optional(name) : std::nullopt;
}

SavedImage read_layout(const std::string& folder) {
  SavedImage image;
  const std::string root = real_path(folder);
  for (const std::string& path : list_names(folder, true)) {
    if (!is_file(path)) continue;
    const std::string name(NestedPath(path).inside(folder));
    const std::string real = real_path(path);
    if (is_link(path) && is_within(real, root)) {
      image.links[name] = NestedPath(real).inside(root);
    } else {
      image.files[name] = content_of(path);
    }
  }
  return image;
}

std::uint64_t bytes_of(const SavedImage& image) {
  std::uint64_t total = 0;
  for (const auto& [name, content] : image.files) total += content.bytes().size();
  return total;
}

void write_layout(const SavedImage& image, const SavedImage& old, const std::string& original,
                  const std::string& folder) {
  const bool in_place = folder == original;
  // A new blob is as private as the largest old one.
  const std::string& model = std::ranges::max_element(old.files, {}, [](const auto& file) {
                               return file.second.bytes().size();
                             })->first;
  for (const bool at_top : {false, true}) {
    for (const auto& [name, content] : image.files) {
      const auto there = old.files.find(name);
      if (at_top != (name == "index.json" || name == "manifest.json") ||
          (in_place && there != old.files.end() &&
           there->second.bytes().data() == content.bytes().data()))
        continue;
      stop_if_interrupted();
      NewFile file(fmt::format("{}/{}", folder, name), Splice(content));
      if (file.read_back().bytes().text() != content.bytes().text())
        throw CommandError("cannot write {}/{}: it reads back changed", folder, name);
      file.take_attributes_of(
          fmt::format("{}/{}", original, there == old.files.end() ? model : name));
      file.commit(in_place);
    }
  }
  if (!in_place) return;
  for (const auto& [name, target] : old.links) {
    if (!image.files.contains(target)) remove_file(fmt::format("{}/{}", folder, name));
  }
  for (const auto& [name, content] : old.files) {
    if (!image.files.contains(name)) remove_file(fmt::format("{}/{}", folder, name));
  }
}

}  // namespace gpuship::slim
