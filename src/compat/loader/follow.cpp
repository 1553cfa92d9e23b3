#include "compat/loader/follow.h"

#include <algorithm>
#include <deque>
#include <set>

#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "compat/loader/finder.h"
#include "compat/loader/known_libraries.h"

namespace gpuship::loader {
namespace {

struct Node {
  Found found;
  Dependency how;
  std::vector<std::string> inherited_folders;
};

// What $LIB stands for depends on how the system's ld.so was built, so each usual value is tried.
std::vector<std::string> with_system_tokens(const Loadable& file) {
  const std::string cpu = replace_all(file.host, "-", "_");
  const auto filled = [](const std::string& path, const std::string& token,
                         std::string_view value) {
    return replace_all(replace_all(path, "${" + token + "}", value), "$" + token, value);
  };
  std::vector<std::string> paths;
  for (const std::string& path : file.search_paths) {
    for (const std::string& lib :
         {"lib/" + cpu + "-linux-gnu", std::string("lib64"), std::string("lib")})
      add_once(paths, filled(filled(path, "PLATFORM", cpu), "LIB", lib));
  }
  return paths;
}

std::vector<std::string> own_folders(const Loadable& file) {
  const std::string place = NestedPath(file.path).flattened();
  const std::string origin = contains(place, "/") ? place.substr(0, place.rfind('/')) : ".";
  const std::string root =
      is_file(file.path) ? "" : place.substr(0, NestedPath(file.path).archive().size());
  std::vector<std::string> folders;
  for (const std::string& path : with_system_tokens(file)) {
    const std::string filled =
        replace_all(replace_all(path, "${ORIGIN}", origin), "$ORIGIN", origin);
    if (filled != path) folders.push_back(normal_path(filled));
    if (path.starts_with('/')) folders.push_back(normal_path(root + path));
  }
  if (file.windows) folders.push_back(normal_path(origin));
  return folders;
}

class Walk {
 public:
  Walk(const Inventory& input, Finder& finder, bool follows)
      : input_(input), finder_(finder), closure_{.followed = follows} {}

  Closure run() {
    for (const Loadable& file : input_.loadables)
      nodes_.push_back({{&file, &input_}, {.inside = true}});
    // All that is linked comes first, so that a library counts as opened only if nothing links it.
    std::size_t linked = 0;
    // NOLINTNEXTLINE(modernize-loop-convert): a visit adds nodes
    for (std::size_t opening = 0; opening < nodes_.size(); ++opening) {
      for (; linked < nodes_.size(); ++linked) visit(nodes_[linked], false);
      if (closure_.followed) visit(nodes_[opening], true);
    }
    std::ranges::sort(closure_.unresolved, {}, [](const Unresolved& each) {
      return std::pair(!is_gpu_library(each.name), each.name);
    });
    return std::move(closure_);
  }

 private:
  void visit(const Node& node, bool opened) {
    const Loadable& user = *node.found.file;
    std::vector<std::string> folders = own_folders(user);
    std::vector<std::string> passed_on = node.inherited_folders;
    if (user.passes_paths_on) {
      folders.insert(folders.end(), passed_on.begin(), passed_on.end());
      passed_on = folders;
    }
    for (const std::string& written : opened ? user.opened : user.needed) {
      const std::string name(base_name(written));
      if (is_system_library(name) || is_driver_library(name)) continue;
      const std::optional<Found> found = finder_.find(name, node.found, folders, input_);
      // Most names among a program's strings are of things that it can do without.
      if ((!found || found->file == nullptr) && (!opened || is_gpu_library(name)) &&
          missed_.insert(name).second)
        closure_.unresolved.push_back({name, user.path, opened});
      if (found && found->file == nullptr) add_faults(*found->source);
      if (!found || found->file == nullptr || found->file == &user || !closure_.followed) continue;
      Dependency how{node.how.users, node.how.linked && !opened,
                     opened && node.how.linked ? user.path : "", found->source == &input_};
      how.users.push_back(user.path);
      if (!closure_.dependencies.try_emplace(found->file->path, how).second || how.inside) continue;
      nodes_.push_back({*found, how, passed_on});
      add_code(*found);
    }
  }

  void add_faults(const Inventory& source) {
    if (!faulty_.insert(&source).second) return;
    for (const Remark& remark : source.remarks) {
      if (remark.kind == Remark::Kind::unreadable) closure_.remarks.push_back(remark);
    }
  }

  void add_code(const Found& library) {
    const std::string& path = library.file->path;
    add_if(*library.source, [&](const std::string& other) { return other == path; });
    // ROCm's libraries keep kernels in a folder beside them that has their name.
    std::string_view stem = base_name(path).substr(0, base_name(path).find_first_of(".-"));
    strip_prefix(stem, "lib");
    const std::string data = path.substr(0, path.size() - base_name(path).size()).append(stem);
    const auto is_data = [&](const std::string& other) { return other.starts_with(data + "/"); };
    if (stem == "rocblas" || stem == "hipblaslt")
      add_if(is_folder(data) ? finder_.scanned(data) : *library.source, is_data);
  }

  void add_if(const Inventory& source, const std::function<bool(const std::string&)>& wanted) {
    for (const Binary& binary : source.binaries) {
      if (wanted(binary.path)) closure_.binaries.push_back(binary);
    }
    for (const Remark& remark : source.remarks) {
      if (wanted(remark.path)) closure_.remarks.push_back(remark);
    }
  }

  const Inventory& input_;
  Finder& finder_;
  Closure closure_;
  std::deque<Node> nodes_;
  std::set<std::string> missed_;
  std::set<const Inventory*> faulty_;
};

}  // namespace

Closure look_inside(const Inventory& input) {
  Finder finder(nullptr);
  return Walk(input, finder, false).run();
}

std::vector<Closure> follow(const Search& search) {
  Finder finder(&search);
  std::vector<Closure> closures;
  for (const Inventory& input : *search.inputs) closures.push_back(Walk(input, finder, true).run());
  return closures;
}

}  // namespace gpuship::loader
