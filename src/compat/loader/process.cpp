#include "compat/loader/process.h"

#include <algorithm>

#include "base/nested_path.h"
#include "base/text.h"
#include "model/library_names.h"

namespace gpuship::loader {
namespace {

std::string name_key(const std::string& name, const Loadable& user) {
  return user.windows ? lower_case(name) : name;
}

// It serves the libraries below it too, where DT_RUNPATH does not.
std::vector<std::string> rpath_chain(const Object& object) {
  std::vector<std::string> folders;
  if (object.file().passes_paths_on && !object.file().windows) folders = object.run_path;
  for (const std::string& folder : object.inherited) add_once(folders, folder);
  return folders;
}

}  // namespace

std::string Places::from_root(const std::string& path) const {
  return normal_path(NestedPath(system_.root).flattened() +
                     (system_.root.empty() ? path : path.substr(path.starts_with('/') ? 1 : 0)));
}

std::string Places::root_for(const Loadable& file) const {
  return system_.root.empty() ? archive_root_of(file) : from_root("");
}

std::string Places::through_links(const std::string& path) const {
  const std::string root = from_root("") + "/";
  if (!path.starts_with(root)) return path;
  std::string place;
  for (const std::string_view name : split(std::string_view(path).substr(root.size()), "/")) {
    place.append(place.empty() ? "" : "/").append(name);
    if (const auto link = system_.links.find(place); link != system_.links.end())
      place = link->second;
  }
  return root + place;
}

std::string Places::real_folder(const std::string& folder) const {
  if (!system_.root.empty()) return through_links(folder);
  // The name that the user knows it by is kept where it leads to the same places.
  const std::string real = real_path(folder);
  return real.empty() || real_path(folder + "/..") == real_path(normal_path(folder + "/.."))
             ? folder
             : real;
}

std::optional<Found> Places::at(const std::string& folder, const std::string& name,
                                const Found& user) const {
  if (!system_.root.empty()) {
    const std::string path = through_links(folder + "/" + name);
    const std::string last(base_name(path));
    for (const Loadable* file : finder_.anywhere_in(input_, last, *user.file)) {
      if (base_name(file->path) == last && folder_of(file->path) == folder_of(path))
        return Found{file, &input_};
    }
    return std::nullopt;
  }
  const auto in_source = [&] { return finder_.in_folder(*user.source, folder, name, *user.file); };
  // A release that is tried in an environment hides the files of the one that is installed.
  const bool is_tried = is_tried_in_folder(*user.file);
  if (const auto found = is_tried ? in_source() : std::nullopt) return found;
  if (const auto found = finder_.on_disk(folder + "/" + name, *user.file)) return found;
  return user.file->windows || contains(user.file->path, "!") ? in_source() : std::nullopt;
}

std::optional<Found> Places::first_like(const std::string& folder, const std::string& pattern,
                                        const Found& user) const {
  for (const auto& [name, path] : finder_.libraries_around(input_)) {
    if (!matches_glob(pattern, name)) continue;
    if (const auto found = at(folder, name, user)) return found;
  }
  return std::nullopt;
}

std::optional<std::pair<Found, std::string>> Places::in_system(const std::string& name,
                                                               const Found& user) const {
  for (auto [next, end] = system_.cache.equal_range(name); next != end; ++next) {
    const std::string path = from_root(next->second);
    if (const auto found = at(folder_of(path), std::string(base_name(path)), user))
      return std::pair(*found, folder_of(path));
  }
  const std::string multiarch = "/lib/" + replace_all(user.file->host, "-", "_") + "-linux-gnu";
  for (const std::string& folder : std::initializer_list<std::string>{
           multiarch, "/usr" + multiarch, "/lib64", "/usr/lib64", "/lib", "/usr/lib"}) {
    if (const auto found = at(from_root(folder), name, user))
      return std::pair(*found, from_root(folder));
  }
  return std::nullopt;
}

std::optional<Hit> Process::in_folders(const std::vector<std::string>& folders, Route route,
                                       const std::string& name, const Object& user) const {
  for (const std::string& folder : folders) {
    if (const auto found = places_->at(folder, name, user.found)) return Hit{*found, route, folder};
  }
  return std::nullopt;
}

bool Process::is_given(const std::string& name, const Loadable& user) const {
  if (is_driver_library(name)) return true;
  if (!user.windows) return !sees_system_ && is_system_library(name);
  return is_system_library(name) || std::ranges::binary_search(system().dlls, lower_case(name));
}

// Python takes an extension's imports from its folder, from those that os.add_dll_directory names
// and from System32. Only a program, and LoadLibrary at run time, go on to PATH.
std::optional<Hit> Process::search_dll(const std::string& name, const Object& user,
                                       const FindByHand& by_hand, bool at_run_time) const {
  if (auto hit = in_folders(user.run_path, Route::run_path, name, user)) return hit;
  if (is_given(name, user.file())) return std::nullopt;
  const std::optional<ByHand> loaded = by_hand ? by_hand(name, user.found) : std::nullopt;
  std::optional<Hit> in_input;
  if (loaded) {
    const Loadable* file = loaded->found.file;
    in_input = {loaded->found, Route::by_hand, file == nullptr ? "" : folder_of(file->path),
                loaded->doubt};
    if (loaded->before_system) return in_input;
  }
  const Loadable& root = objects_.front().file();
  std::optional<Hit> on_path = in_folders(system().library_path, Route::library_path, name, user);
  if (on_path && (at_run_time || root.is_program)) return on_path;
  if (!on_path) on_path = in_folders(system().toolkit_folders, Route::library_path, name, user);
  if (on_path && root.use.adds_dll_folders) return on_path;
  if (on_path) on_path->doubt = Fault::Kind::off_path;
  return in_input ? in_input : on_path;
}

std::optional<Hit> Process::on_paths(const std::string& name, const Object& user) const {
  const auto in = [&](const std::vector<std::string>& folders, Route route) {
    return in_folders(folders, route, name, user);
  };
  const Loadable& file = user.file();
  if (file.passes_paths_on) {
    if (auto hit = in(rpath_chain(user), Route::run_path)) return hit;
  }
  std::vector<std::string> library_path;
  for (const std::string& folder : system().library_path)
    library_path.push_back(places_->from_root(folder));
  if (auto hit = in(library_path, Route::library_path)) return hit;
  return file.passes_paths_on ? std::nullopt : in(user.run_path, Route::run_path);
}

std::optional<Hit> Process::search(const std::string& name, const Object& user,
                                   const FindByHand& by_hand, bool at_run_time) const {
  // The driver is the host's, and is judged by its version.
  if (is_driver_library(name) && !contains(name, "-")) return std::nullopt;
  if (user.file().windows) return search_dll(name, user, by_hand, at_run_time);
  if (contains(name, "/")) {
    const Loadable as_path{.host = user.file().host, .search_paths = {name}};
    for (const std::string& path :
         run_path_of(as_path, folder_of(user.file().path), places_->root_for(user.file()))) {
      if (const auto found = places_->at(folder_of(path), std::string(base_name(path)), user.found))
        return Hit{*found, Route::run_path, folder_of(path)};
    }
    return std::nullopt;
  }
  if (auto hit = on_paths(name, user)) return hit;
  if (is_given(name, user.file())) return std::nullopt;
  const std::optional<ByHand> loaded = by_hand ? by_hand(name, user.found) : std::nullopt;
  if (sees_system_ && (!loaded || !loaded->before_system || is_system_library(name))) {
    if (const auto found = places_->in_system(name, user.found))
      return Hit{found->first, Route::system, found->second};
  }
  if (!loaded) return std::nullopt;
  const Loadable* file = loaded->found.file;
  return Hit{loaded->found, Route::by_hand, file == nullptr ? "" : folder_of(file->path),
             loaded->doubt};
}

std::size_t Process::add(const Hit& hit, std::vector<std::string> inherited) {
  const Loadable& file = *hit.found.file;
  const auto same =
      std::ranges::find(objects_, &file, [](const Object& each) { return &each.file(); });
  if (same != objects_.end()) return static_cast<std::size_t>(same - objects_.begin());
  objects_.push_back(
      {hit.found, hit.route,
       file.search_paths.empty() && !file.windows
           ? std::vector<std::string>()
           : run_path_of(file, places_->real_folder(hit.folder), places_->root_for(file)),
       std::move(inherited)});
  const std::string name = file.windows ? lower_case(base_name(file.path)) : file.soname;
  if (!name.empty()) by_name_.try_emplace(name, objects_.size() - 1);
  return objects_.size() - 1;
}

void Process::link(std::size_t user, const std::string& name, const FindByHand& by_hand) {
  const Loadable& file = objects_[user].file();
  if (const auto loaded = by_name_.find(name_key(name, file)); loaded != by_name_.end()) {
    objects_[user].links[name] = loaded->second;
    return;
  }
  const std::optional<Hit> hit = search(name, objects_[user], by_hand, false);
  if (!hit || hit->found.file == nullptr) {
    objects_[user].links[name] = std::nullopt;
    // What cannot be read has a finding of its own.
    if (!hit && !is_given(name, file))
      objects_[user].faults.push_back(
          {.file = file.path, .library = name, .certain = sees_system_});
    return;
  }
  const std::size_t from = hit->route == Route::by_hand && !global_.empty() ? 0 : user;
  const std::size_t index = add(*hit, rpath_chain(objects_[from]));
  by_name_.try_emplace(name_key(name, file), index);
  objects_[user].links[name] = index;
  if (hit->doubt) {
    objects_[user].faults.push_back({.kind = *hit->doubt,
                                     .file = file.path,
                                     .library = name,
                                     .found = hit->found.file->path,
                                     .route = Route::by_hand});
  }
}

std::size_t Process::open(const Found& found, const FindByHand& by_hand) {
  std::size_t next = objects_.size();
  std::string path = found.file->path;
  // A program's $ORIGIN is that of the file itself, and not of a link to it.
  if (found.file->is_program && is_link(path)) path = real_path(path);
  const bool has_program = !objects_.empty() && objects_.front().file().is_program;
  const std::size_t root =
      add({found, Route::by_hand, folder_of(path)},
          has_program ? rpath_chain(objects_.front()) : std::vector<std::string>());
  for (; next < objects_.size(); ++next) {
    for (const std::string& name : objects_[next].file().needed) link(next, name, by_hand);
  }
  return root;
}

void Process::make_global(std::size_t object) {
  for (const std::size_t index : closure(object)) {
    if (std::ranges::count(global_, index) == 0) global_.push_back(index);
  }
}

std::optional<Hit> Process::peek(const std::string& name, std::size_t user,
                                 const FindByHand& by_hand) {
  if (const auto loaded = by_name_.find(name_key(name, objects_[user].file()));
      loaded != by_name_.end())
    return Hit{objects_[loaded->second].found};
  return search(name, objects_[user], by_hand, true);
}

std::vector<std::size_t> Process::closure(std::size_t object) const {
  std::vector<std::size_t> order = {object};
  std::vector<bool> seen(objects_.size());
  seen[object] = true;
  for (std::size_t next = 0; next < order.size(); ++next) {
    const Object& user = objects_[order[next]];
    for (const std::string& name : user.file().needed) {
      const std::optional<std::size_t> index = user.links.at(name);
      if (!index || seen[*index]) continue;
      seen[*index] = true;
      order.push_back(*index);
    }
  }
  return order;
}

}  // namespace gpuship::loader
