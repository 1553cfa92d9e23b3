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

std::string_view folder_of(std::string_view path) {
  return path.substr(0, path.size() - std::min(path.size(), base_name(path).size() + 1));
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
    if (!file.soname.empty()) index.by_name.emplace(file.soname, &file);
    if (search_ != nullptr && is_file(file.path)) index.by_real_path[real_path(file.path)] = &file;
  }
  return index;
}

// In `folder`, or with none the one that lies closest to its user.
std::optional<Found> Finder::find_in(const Inventory& inventory, const std::string& name,
                                     const Loadable& user, const std::string& folder) {
  const auto closeness = [&](const Loadable* file) {
    return std::ranges::mismatch(std::string(folder_of(file->path)) + "/", user.path).in2 -
           user.path.begin();
  };
  const Loadable* best = nullptr;
  for (const Loadable* file : named(index_of(inventory).by_name, name)) {
    if (!can_serve(*file, user) ||
        (!folder.empty() && normal_path(NestedPath(folder_of(file->path)).flattened()) != folder))
      continue;
    if (best == nullptr || closeness(file) > closeness(best)) best = file;
  }
  return best != nullptr ? std::optional(Found{best, &inventory}) : std::nullopt;
}

std::optional<Found> Finder::find_on_disk(const std::string& path, const Loadable& user) {
  if (!is_file(path)) return std::nullopt;
  const std::string real = real_path(path);
  const auto in = [&](const Inventory& inventory) -> std::optional<Found> {
    const auto& files = index_of(inventory).by_real_path;
    const auto found = files.find(real);
    if (found == files.end() || !can_serve(*found->second, user)) return std::nullopt;
    return Found{found->second, &inventory};
  };
  for (const Inventory& input : *search_->inputs) {
    if (const auto found = in(input)) return found;
  }
  // Under the name that it was first reached by, which is shorter than the real one.
  const Inventory& alone = scanned(first_names_.try_emplace(real, path).first->second);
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
    if (const auto found = find_on_disk(path, user)) return found;
  }
  return std::nullopt;
}

std::optional<Found> Finder::find_in_prefix(const std::string& prefix, const std::string& name,
                                            const Loadable& user) {
  if (!is_folder(prefix)) {
    const Inventory& package = scanned(prefix);
    if (const auto found = find_in(package, name, user, "")) return found;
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

std::optional<Found> Finder::find(const std::string& name, const Found& user,
                                  const std::vector<std::string>& folders, const Inventory& input) {
  const Loadable& file = *user.file;
  for (const std::string& folder : folders) {
    std::optional<Found> found = find_in(*user.source, name, file, folder);
    if (!found && search_ != nullptr && is_file(file.path))
      found = find_among(files_in(folder, false), name, file);
    if (found) return found;
  }
  for (const Inventory* inventory : {&input, user.source}) {
    if (const auto found = find_in(*inventory, name, file, "")) return found;
  }
  if (search_ == nullptr) return std::nullopt;
  for (const std::string& prefix : search_->prefixes) {
    if (const auto found = find_in_prefix(prefix, name, file)) return found;
  }
  for (const Inventory& other : *search_->inputs) {
    if (const auto found = find_in(other, name, file, "")) return found;
  }
  return std::nullopt;
}

}  // namespace gpuship::loader
