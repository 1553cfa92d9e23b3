#include "compat/loader/finder.h"

#include <algorithm>

#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"

namespace gpuship::loader {
namespace {

std::string key_of(std::string_view name) {
  const std::string lower = lower_case(name);
  return lower.ends_with(".dll") ? lower : std::string(name);
}

// Those with the name itself, or else with a longer version: a package has no symbolic links left,
// and "libcudnn_ops.so" gets its number at run time.
template <typename Value>
std::vector<Value> named(const std::multimap<std::string, Value>& index, const std::string& name) {
  const std::string key = key_of(name);
  std::vector<Value> found;
  for (auto [next, end] = index.equal_range(key); next != end; ++next)
    found.push_back(next->second);
  for (auto next = index.lower_bound(key + ".");
       next != index.end() && next->first.starts_with(key + "."); ++next) {
    if (next->first.find_first_not_of(".0123456789", key.size()) == std::string::npos)
      found.push_back(next->second);
  }
  return found;
}

// A toolkit's stubs folder has empty libraries that exist only to be linked against.
bool can_serve(const Loadable& file, const Loadable& user) {
  return file.host == user.host && file.windows == user.windows && !contains(file.path, "/stubs/");
}

// Of the names that one file has in an inventory.
const Loadable* under_name(const std::vector<const Loadable*>& names, const std::string& path) {
  if (names.size() == 1) return names.front();
  const auto likeness = [&](const Loadable* file) {
    return std::pair(real_path(folder_of(file->path)) == real_path(folder_of(path)),
                     base_name(file->path) == base_name(path));
  };
  return *std::ranges::max_element(names, {}, likeness);
}

}  // namespace

const Inventory& Finder::scanned(const std::string& path) {
  const auto known = scans_.find(path);
  return known != scans_.end() ? known->second : scans_[path] = search_->scan(path);
}

const Finder::Index& Finder::index_of(const Inventory& inventory) {
  const auto [entry, is_new] = indexes_.try_emplace(&inventory);
  Index& index = entry->second;
  if (!is_new) return index;
  for (const Loadable& file : inventory.loadables) {
    index.by_name.emplace(key_of(base_name(file.path)), &file);
    // What a wheel bundles under a new name is not there for others under its old one.
    if (!file.soname.empty() && !NestedPath(file.path).parent().ends_with(".libs"))
      index.by_name.emplace(file.soname, &file);
    if (const auto status = search_ != nullptr ? status_of(file.path) : std::nullopt)
      index.by_identity[status->identity].push_back(&file);
  }
  return index;
}

std::vector<const Loadable*> Finder::anywhere_in(const Inventory& inventory,
                                                 const std::string& name, const Loadable& user) {
  std::vector<const Loadable*> files = named(index_of(inventory).by_name, name);
  std::erase_if(files, [&](const Loadable* file) { return !can_serve(*file, user); });
  std::ranges::stable_sort(files, std::greater(), [&](const Loadable* file) {
    const std::string_view path = file->path;
    return std::ranges::mismatch(path.substr(0, path.size() - base_name(path).size()), user.path)
               .in2 -
           user.path.begin();
  });
  return files;
}

std::optional<Found> Finder::closest_in(const Inventory& inventory, const std::string& name,
                                        const Loadable& user) {
  const std::vector<const Loadable*> files = anywhere_in(inventory, name, user);
  return files.empty() ? std::nullopt : std::optional(Found{files.front(), &inventory});
}

std::optional<Found> Finder::in_folder(const Inventory& inventory, const std::string& folder,
                                       const std::string& name, const Loadable& user) {
  for (const Loadable* file : anywhere_in(inventory, name, user)) {
    if (folder_of(file->path) == folder) return Found{file, &inventory};
  }
  return std::nullopt;
}

std::optional<Found> Finder::on_disk(const std::string& path, const Loadable& user) {
  const auto [known, is_new] = statuses_.try_emplace(path);
  if (is_new && is_file(path)) known->second = status_of(path);
  const std::optional<FileStatus>& status = known->second;
  if (!status || search_ == nullptr) return std::nullopt;
  const auto in = [&](const Inventory& inventory) -> std::optional<Found> {
    const auto& files = index_of(inventory).by_identity;
    const auto found = files.find(status->identity);
    if (found == files.end() || !can_serve(*found->second.front(), user)) return std::nullopt;
    return Found{under_name(found->second, path), &inventory};
  };
  for (const Inventory& input : *search_->inputs) {
    if (const auto found = in(input)) return found;
  }
  if (!leaves_input()) return std::nullopt;
  // Under the name that it was first reached by, which is shorter than the real one.
  const Inventory& alone = scanned(first_names_.try_emplace(status->identity, path).first->second);
  if (alone.loadables.empty() && !alone.remarks.empty()) return Found{nullptr, &alone};
  return in(alone);
}

const Finder::Files& Finder::files_in(const std::string& folder, bool deep) {
  const auto [entry, is_new] = folders_.try_emplace({folder, deep});
  if (!is_new) return entry->second;
  for (std::string& path : list_names(folder, deep)) {
    const bool at_top = !contains(NestedPath(path).inside(folder), "/");
    std::string key = is_package_name(path) && at_top ? "" : key_of(base_name(path));
    entry->second.emplace(std::move(key), std::move(path));
  }
  return entry->second;
}

std::optional<Found> Finder::find_among(const Files& files, const std::string& name,
                                        const Loadable& user) {
  std::vector<std::string> paths = named(files, name);
  std::ranges::stable_sort(paths, {},
                           [](const std::string& path) { return std::ranges::count(path, '/'); });
  for (const std::string& path : paths) {
    if (const auto found = on_disk(path, user)) return found;
  }
  return std::nullopt;
}

std::optional<Found> Finder::find_in_prefix(const std::string& prefix, const std::string& name,
                                            const Loadable& user) {
  if (!is_folder(prefix)) {
    const Inventory& package = scanned(prefix);
    if (const auto found = closest_in(package, name, user)) return found;
    const bool broken =
        std::ranges::count(package.remarks, Remark::Kind::unreadable, &Remark::kind) > 0;
    return broken ? std::optional(Found{nullptr, &package}) : std::nullopt;
  }
  const Files& files = files_in(prefix, true);
  if (const auto found = find_among(files, name, user)) return found;
  for (auto [package, end] = files.equal_range(""); package != end; ++package) {
    if (const auto found = find_in_prefix(package->second, name, user)) return found;
  }
  return std::nullopt;
}

std::optional<Found> Finder::elsewhere(const std::string& name, const Loadable& user) {
  if (search_ == nullptr || !search_->deps) return std::nullopt;
  for (const std::string& prefix : search_->prefixes) {
    if (const auto found = find_in_prefix(prefix, name, user)) return found;
  }
  for (const Inventory& other : *search_->inputs) {
    if (const auto found = closest_in(other, name, user)) return found;
  }
  return std::nullopt;
}

const std::map<std::string, std::string>& Finder::libraries_around(const Inventory& input) {
  const auto [entry, is_new] = around_.try_emplace(&input);
  std::map<std::string, std::string>& paths = entry->second;
  if (!is_new) return paths;
  const auto add = [&](const Inventory& inventory) {
    for (const auto& [name, file] : index_of(inventory).by_name) {
      if (!contains(file->path, "/stubs/")) paths.try_emplace(name, file->path);
    }
  };
  add(input);
  for (const std::string& prefix :
       search_ == nullptr ? std::vector<std::string>() : search_->prefixes) {
    if (!is_folder(prefix)) add(scanned(prefix));
    for (const auto& [name, path] : files_in(prefix, true)) {
      if ((contains(name, ".so") || name.ends_with(".dll")) && !contains(path, "/stubs/"))
        paths.try_emplace(name, path);
    }
  }
  return paths;
}

std::optional<Found> Finder::find(const std::string& name, const Found& user,
                                  const std::vector<std::string>& folders, const Inventory& input) {
  const Loadable& file = *user.file;
  for (const std::string& folder : folders) {
    std::optional<Found> found = in_folder(*user.source, folder, name, file);
    if (!found && search_ != nullptr && search_->deps && is_file(file.path))
      found = find_among(files_in(folder, false), name, file);
    if (found) return found;
  }
  for (const Inventory* inventory : {&input, user.source}) {
    if (const auto found = closest_in(*inventory, name, file)) return found;
  }
  return elsewhere(name, file);
}

}  // namespace gpuship::loader
