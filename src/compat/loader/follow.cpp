#include "compat/loader/follow.h"

#include <algorithm>
#include <deque>
#include <set>

#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "compat/loader/model.h"
#include "model/library_names.h"

namespace gpuship::loader {
namespace {

struct Node {
  Found found;
  Dependency how;
  std::vector<std::string> inherited_folders;
};

class Walk {
 public:
  Walk(const Inventory& input, Finder& finder, const Resolved& resolved, bool follows)
      : input_(input), finder_(finder), resolved_(resolved), closure_{.followed = follows} {}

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
  std::optional<Found> find(const std::string& written, const Found& user,
                            const std::vector<std::string>& folders) {
    const auto loaded = resolved_.find({user.file, written});
    if (loaded != resolved_.end()) return loaded->second;
    return finder_.find(std::string(base_name(written)), user, folders, input_);
  }

  void visit(const Node& node, bool opened) {
    const Loadable& user = *node.found.file;
    std::vector<std::string> folders =
        run_path_of(user, folder_of(user.path), archive_root_of(user));
    std::vector<std::string> passed_on = node.inherited_folders;
    if (user.passes_paths_on) {
      folders.insert(folders.end(), passed_on.begin(), passed_on.end());
      passed_on = folders;
    }
    for (const std::string& written : opened ? user.opened : user.needed) {
      const std::string name(base_name(written));
      if (is_system_library(name) || is_driver_library(name)) continue;
      const std::optional<Found> found = find(written, node.found, folders);
      // Most names among a program's strings are of things that it can do without.
      if ((!found || found->file == nullptr) && (!opened || is_gpu_library(name)) &&
          missed_.insert(name).second)
        closure_.unresolved.push_back({name, user.path, opened});
      if (found && found->file == nullptr) add_faults(*found->source);
      if (!found || found->file == nullptr || found->file == &user) continue;
      // The system's GPU libraries decide what runs on it, asked for or not.
      if (!closure_.followed && (found->source == &input_ || !is_gpu_library(name))) continue;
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
  const Resolved& resolved_;
  Closure closure_;
  std::deque<Node> nodes_;
  std::set<std::string> missed_;
  std::set<const Inventory*> faulty_;
};

}  // namespace

std::vector<Closure> follow(const Search& search, const catalog::Catalog& catalog) {
  Finder finder(&search);
  std::vector<Closure> closures;
  for (const Inventory& input : *search.inputs) {
    const bool in_full = search.leaves_input() || is_installation(input);
    const bool has_symbols = std::ranges::any_of(
        input.loadables, [](const Loadable& file) { return file.symbols != nullptr; });
    Resolved resolved;
    Loading loading;
    if (has_symbols && (in_full || search.system.glibc))
      loading = model_loading(input, search, finder, catalog, resolved);
    for (auto& [path, file] : loading.files) {
      std::erase_if(file.faults, [&](std::size_t index) {
        const Fault& fault = loading.faults[index];
        return (!in_full && fault.kind != Fault::Kind::too_old) ||
               (input.is_partial && !fault.certain);
      });
    }
    // What its pins brought is judged as packages, and not a second time as libraries.
    closures.push_back(Walk(input, finder, resolved, search.deps && !input.is_partial).run());
    closures.back().followed = search.deps;
    closures.back().loading = std::move(loading);
  }
  return closures;
}

}  // namespace gpuship::loader
