#include "compat/loader/links.h"

#include "base/nested_path.h"
#include "compat/loader/finder.h"
#include "model/library_names.h"

namespace gpuship::loader {

Links::Links(const Inventory& inventory) : files_(inventory.loadables), edges_(files_.size()) {
  // A wheel stores each of a library's links as a copy, and any copy may be the one that loads.
  std::map<std::pair<std::string_view, std::string_view>, Files> copies;
  for (const Loadable& file : files_) {
    by_path_[file.path] = &file;
    if (!file.soname.empty())
      copies[{NestedPath(file.path).parent(), file.soname}].push_back(&file);
  }
  Finder finder(nullptr);
  const auto named_by = [&](const Loadable& user, std::string_view written) -> Files {
    const std::string name(base_name(written));
    if (is_system_library(name)) return {};
    const std::optional<Found> found = finder.find(name, {&user, &inventory}, {}, inventory);
    if (!found || found->file == &user) return {};
    const auto same = copies.find({NestedPath(found->file->path).parent(), found->file->soname});
    return same == copies.end() || found->file->soname != name ? Files{found->file} : same->second;
  };
  for (const Loadable& user : files_) {
    for (const std::string& name : user.needed) {
      for (const Loadable* library : named_by(user, name)) {
        edges_[&user - files_.data()].linked.push_back(library);
        edges_[library - files_.data()].linkers.push_back(&user);
      }
    }
    for (const std::string& name : user.opened) {
      for (const Loadable* library : named_by(user, name))
        edges_[library - files_.data()].openers.push_back(&user);
    }
  }
}

const Loadable* Links::file_at(std::string_view path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? nullptr : found->second;
}

}  // namespace gpuship::loader
