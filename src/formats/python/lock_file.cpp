// pylock.toml has a marker on each package. uv.lock has a graph, with markers on its edges, which
// is followed from the project's own packages.
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/toml_row.h"
#include "formats/python/pins.h"

namespace gpuship::python {
namespace {

using View = toml::node_view<const toml::node>;

std::string text_at(View view) {
  return view ? toml_row::as_text(*view.node()) : "";
}

std::vector<View> items_of(View view) {
  std::vector<View> items;
  if (view && !view.is_array()) toml_row::fail(*view.node(), "this should be a list");
  if (!view) return items;
  for (const toml::node& item : *view.as_array()) items.emplace_back(item);
  return items;
}

bool applies(View marker, const MarkerValues& values) {
  const std::optional<bool> holds = marker_holds(text_at(marker), values);
  if (!holds) toml_row::fail(*marker.node(), "whether this marker holds cannot be told");
  return *holds;
}

IndexFile read_locked_file(View entry, const std::string& otherwise = "") {
  std::string link = text_at(entry["url"]);
  if (link.empty()) link = entry["path"] ? text_at(entry["path"]) : otherwise;
  std::string hash = replace_all(text_at(entry["hash"]), ":", "=");
  for (const std::string name : {"md5", "sha1", "sha384", "sha512", "sha256"}) {
    if (entry["hashes"][name]) hash = name + "=" + text_at(entry["hashes"][name]);
  }
  IndexFile file = file_at(hash.empty() ? link : link.substr(0, link.find('#')) + "#" + hash);
  if (entry["name"]) file.name = text_at(entry["name"]);
  if (const auto size = entry["size"].value<std::int64_t>(); size && *size >= 0) file.bytes = *size;
  if (file.link.empty()) toml_row::fail(*entry.node(), "this file has no url and no path");
  return file;
}

Pin read_locked_package(View package) {
  if (!package["name"]) toml_row::fail(*package.node(), "this package has no name");
  const std::string version = text_at(package["version"]);
  Pin pin{{normal_package_name(text_at(package["name"])), version,
           version.empty() ? "" : "==" + version},
          Pin::From::files};
  const View source = package["source"];
  const std::string direct = text_at(source["url"]) + text_at(source["path"]);
  const std::string registry = text_at(source["registry"]);
  std::vector<View> entries = items_of(package["wheels"]);
  for (const char* key : {"sdist", "archive"}) {
    if (package[key]) entries.push_back(package[key]);
  }
  for (const View entry : entries) {
    IndexFile& file = pin.files.emplace_back(read_locked_file(entry, direct));
    // In a registry that is a folder, uv's paths start there.
    if (entry["path"] && !registry.empty() && !is_absolute(file.link))
      file.link = registry + "/" + file.link;
  }
  if (package["vcs"] || source["git"]) pin.from = Pin::From::repository;
  if (package["directory"] || source["editable"] || source["directory"])
    pin.from = Pin::From::folder;
  return pin;
}

std::vector<Pin> read_pylock(View root, MarkerValues values,
                             const std::vector<std::string>& extras) {
  if (!text_at(root["lock-version"]).starts_with("1."))
    toml_row::fail(*root["lock-version"].node(), "gpuship knows only version 1 of pylock.toml");
  for (const std::string& extra : extras) {
    if (std::ranges::count(items_of(root["extras"]), extra, text_at) == 0)
      throw InputError("it has no extra \"{}\"", extra);
  }
  values["extras"] = join(extras, " ");
  std::string& groups = values["dependency_groups"];
  for (const View group : items_of(root["default-groups"])) groups += text_at(group) + " ";
  std::vector<Pin> pins;
  for (const View package : items_of(root["packages"])) {
    if (applies(package["marker"], values)) pins.push_back(read_locked_package(package));
  }
  return pins;
}

class UvGraph {
 public:
  UvGraph(View root, MarkerValues values)
      : packages_(items_of(root["package"])), values_(std::move(values)) {
    if (root["version"].value<int>() != 1)
      throw InputError("gpuship knows only version 1 of uv.lock");
    for (std::size_t index = 0; index < packages_.size(); ++index)
      by_name_.emplace(text_at(packages_[index]["name"]), index);
    // The project in the lock's own folder, or else each member of its workspace.
    for (std::size_t index = 0; index < packages_.size(); ++index) {
      if (is_at_top(index)) roots_.push_back(index);
    }
    for (const View member : items_of(root["manifest"]["members"])) {
      if (const auto found = by_name_.find(text_at(member));
          found != by_name_.end() && (roots_.empty() || !is_at_top(roots_.front())))
        roots_.push_back(found->second);
    }
    if (roots_.empty()) throw InputError("it has no project of its own to start from");
  }

  std::vector<Pin> walk(const std::vector<std::string>& extras) {
    for (const std::string& extra : extras) ask_for(extra);
    for (const std::size_t root : roots_) {
      // uv names extras and groups that conflict so in its markers.
      const std::string name = text_at(packages_[root]["name"]);
      values_["extra"] += fmt::format(" group-{}-{}-dev", name.size(), name);
      reach(root, "dependencies", "");
      reach(root, "dev-dependencies", "dev");
    }
    // NOLINTNEXTLINE(modernize-loop-convert): following one adds others
    for (std::size_t next = 0; next < queue_.size(); ++next) {
      for (const View edge : items_of(queue_[next])) follow(edge);
    }
    std::vector<Pin> pins;
    for (const auto& [index, table, key] : reached_) {
      if (table == "dependencies" && !packages_[index]["source"]["virtual"])
        pins.push_back(read_locked_package(packages_[index]));
    }
    return pins;
  }

 private:
  bool is_at_top(std::size_t index) const {
    const View source = packages_[index]["source"];
    return text_at(source["editable"]) + text_at(source["virtual"]) == ".";
  }

  void ask_for(const std::string& extra) {
    bool is_known = false;
    for (const std::size_t root : roots_) {
      const std::string name = text_at(packages_[root]["name"]);
      is_known = is_known || packages_[root]["optional-dependencies"][extra];
      values_["extra"] += fmt::format(" extra-{}-{}-{}", name.size(), name, extra);
      reach(root, "optional-dependencies", extra);
    }
    if (!is_known) throw InputError("it has no extra \"{}\"", extra);
  }

  void reach(std::size_t index, const std::string& table, const std::string& key) {
    if (!reached_.emplace(index, table, key).second) return;
    queue_.push_back(key.empty() ? packages_[index][table] : packages_[index][table][key]);
  }

  // An edge has a version and a source only where its name is not enough.
  void follow(View edge) {
    if (!applies(edge["marker"], values_)) return;
    const auto [first, end] = by_name_.equal_range(text_at(edge["name"]));
    const auto found = std::find_if(first, end, [&](const auto& each) {
      const View package = packages_[each.second];
      const toml::table* wanted = edge["source"].as_table();
      const toml::table* own = package["source"].as_table();
      return (!edge["version"] || text_at(edge["version"]) == text_at(package["version"])) &&
             (wanted == nullptr || (own != nullptr && *wanted == *own));
    });
    if (found == end) toml_row::fail(*edge.node(), "this dependency is no package of the file");
    reach(found->second, "dependencies", "");
    for (const View extra : items_of(edge["extra"]))
      reach(found->second, "optional-dependencies", text_at(extra));
  }

  std::vector<View> packages_;
  MarkerValues values_;
  std::multimap<std::string, std::size_t> by_name_;
  std::vector<std::size_t> roots_;
  std::set<std::tuple<std::size_t, std::string, std::string>> reached_;
  std::vector<View> queue_;
};

}  // namespace

bool is_lock_file(std::string_view text) {
  static const RE2 top(R"((?:^|[\r\n])\s*(?:lock-version\s*=[^=]|\[\[\s*packages?\s*\]\]))");
  return RE2::PartialMatch(text, top);
}

Lock read_lock_file(std::string_view text, const Platform& platform,
                    const std::vector<std::string>& extras) {
  const toml::table table = toml_row::parse_toml(text);
  const View root(table);
  if (!root["lock-version"] && !root["version"])
    throw InputError("it is no pylock.toml and no uv.lock; export it as requirements.txt");
  return {text_at(root["requires-python"]),
          root["lock-version"] ? read_pylock(root, platform.marker_values(), extras)
                               : UvGraph(root, platform.marker_values()).walk(extras)};
}

}  // namespace gpuship::python
