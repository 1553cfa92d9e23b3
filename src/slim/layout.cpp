#include "slim/layout.h"

#include <algorithm>

#include "base/files.h"
#include "base/interruption.h"
#include "base/nested_path.h"
#include "slim/folder.h"

namespace gpuship::slim {

bool is_layout(const Inventory& inventory) {
  return !inventory.container_images.empty() && (is_file(inventory.artifact + "/oci-layout") ||
                                                 is_file(inventory.artifact + "/manifest.json"));
}

SavedImage read_layout(const std::string& folder) {
  SavedImage image;
  const std::string root = real_path(folder);
  for (const std::string& path : list_names(folder, true)) {
    if (!is_file(path)) continue;
    const std::string name(NestedPath(path).inside(folder));
    const std::string real = real_path(path);
    if (is_link(path) && real.starts_with(root + "/")) {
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

void write_layout(const SavedImage& image, const SavedImage& old, const std::string& folder) {
  for (const bool at_top : {false, true}) {
    for (const auto& [name, content] : image.files) {
      const auto there = old.files.find(name);
      if (at_top != (name == "index.json" || name == "manifest.json") ||
          (there != old.files.end() && there->second.bytes().data() == content.bytes().data()))
        continue;
      stop_if_interrupted();
      write_file(folder + "/" + name, content.bytes());
    }
  }
  for (const auto& [name, target] : old.links) {
    if (!image.files.contains(target)) remove_file(folder + "/" + name);
  }
  for (const auto& [name, content] : old.files) {
    if (!image.files.contains(name)) remove_file(folder + "/" + name);
  }
}

}  // namespace gpuship::slim
