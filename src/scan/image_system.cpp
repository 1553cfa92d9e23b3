#include "scan/image_system.h"

#include "base/error.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "formats/object/ld_cache.h"

namespace gpuship::scan {
namespace {

std::vector<std::string> paths_in(const archive::ContainerImage& image, std::string_view name) {
  std::vector<std::string> paths;
  for (std::string_view variable : image.environment) {
    if (!strip_prefix(variable, name) || !strip_prefix(variable, "=")) continue;
    const std::vector<std::string_view> pieces =
        split(variable, name == "LD_PRELOAD" ? ": " : ":;");
    paths.assign(pieces.begin(), pieces.end());
  }
  return paths;
}

}  // namespace

bool is_ld_cache(std::string_view path) {
  return path.ends_with("etc/ld.so.cache");
}

System system_of(const archive::ContainerImage& image, const FileTree& tree,
                 const std::string& root, const Contents& flat) {
  System system{.root = root,
                .is_there = true,
                .library_path = paths_in(image, "LD_LIBRARY_PATH"),
                .preloads = paths_in(image, "LD_PRELOAD")};
  // The scan shows a file with several hard links under the first of them.
  std::map<std::string_view, std::string> first_names;
  for (const auto& [path, entry] : tree.entries()) {
    if (entry.origin.empty()) continue;
    const auto [first, is_new] = first_names.try_emplace(entry.origin, path);
    if (!is_new) system.links[path] = first->second;
  }
  for (const auto& [path, entry] : tree.entries()) {
    const auto target = entry.link.empty() ? std::nullopt : tree.resolve(path);
    if (!target) continue;
    const auto hard = system.links.find(*target);
    system.links[path] = hard == system.links.end() ? *target : hard->second;
  }
  const auto cache = std::ranges::find(flat.texts, root + "etc/ld.so.cache", &TextFile::path);
  if (cache == flat.texts.end()) return system;
  try {
    system.cache = object::read_ld_cache(cache->read().bytes());
  } catch (const InputError&) {
    // ld.so passes over a cache that it cannot read, too.
    return system;
  }
  return system;
}

}  // namespace gpuship::scan
