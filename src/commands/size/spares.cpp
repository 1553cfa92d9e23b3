#include <algorithm>
#include <map>
#include <set>

#include "base/files.h"
#include "base/nested_path.h"
#include "commands/size/size.h"
#include "model/library_names.h"
#include "slim/duplicates.h"
#include "slim/folder.h"
#include "slim/plan.h"

namespace gpuship::size {
namespace {

class SpareFinder {
 public:
  explicit SpareFinder(const Inventory& inventory) : inventory_(inventory) {
    for (const InstalledFile& file : inventory.files) sizes_[file.path] = file.bytes;
  }

  void add(Spare::Kind kind, std::string_view path, std::string_view other = {}) {
    if (!seen_.emplace(path).second) return;
    const auto inside = [&](std::string_view each) {
      return std::string(NestedPath(each).inside(inventory_.artifact));
    };
    spares.push_back({kind, inside(path), sizes_[path], other.empty() ? "" : inside(other)});
  }

  void add_identical() {
    const slim::Plan plan(inventory_, {});
    const std::vector<std::string> paths(plan.linkable().begin(), plan.linkable().end());
    slim::Duplicates duplicates;
    for (std::size_t index = 0; index < paths.size(); ++index) {
      const std::string& path = paths[index];
      const auto first = duplicates.add(
          index, sizes_[path], [&path] { return slim::content_of(path); },
          [](std::size_t /*other*/) { return true; });
      if (first) add(Spare::Kind::duplicate, path, paths[*first]);
    }
  }

  // Inside an archive the bytes are gone by now. A wheel stores each link to a library as a copy.
  void add_same_libraries() {
    std::map<std::pair<std::string_view, std::uint64_t>, std::string_view> firsts;
    for (const Loadable& file : inventory_.loadables) {
      if (file.soname.empty() || sizes_[file.path] < kMiB) continue;
      const auto [first, is_new] = firsts.try_emplace({file.soname, sizes_[file.path]}, file.path);
      if (!is_new) add(Spare::Kind::duplicate, file.path, first->second);
    }
  }

  // The copy that most files link is taken for the first.
  void add_second_cudas() {
    std::map<std::string_view, std::size_t> users;
    std::map<std::pair<std::string, std::string_view>, std::vector<const Loadable*>> copies;
    for (const Loadable& file : inventory_.loadables) {
      for (const std::string& name : file.needed) ++users[name];
      const std::string_view name = base_name(file.path);
      if (!file.is_program && sizes_[file.path] > 0 && is_of_gpu_toolkit(name) &&
          (file.windows || name.starts_with("lib")))
        copies[{numbered_name(name).stem, file.host}].push_back(&file);
    }
    for (auto& [name, files] : copies) {
      const Loadable* first = *std::ranges::max_element(
          files, {}, [&](const Loadable* file) { return users[file->link_name()]; });
      for (const Loadable* file : files) {
        if (NestedPath(file->path).parent() != NestedPath(first->path).parent() ||
            numbered_name(file->link_name()).major != numbered_name(first->link_name()).major)
          add(Spare::Kind::second_cuda, file->path, first->path);
      }
    }
  }

  std::vector<Spare> spares;

 private:
  const Inventory& inventory_;
  std::map<std::string_view, std::uint64_t> sizes_;
  std::set<std::string> seen_;
};

}  // namespace

std::vector<Spare> find_spares(const Inventory& inventory, ThreadPool& pool) {
  SpareFinder finder(inventory);
  if (is_folder(inventory.artifact) && inventory.container_images.empty()) {
    for (const std::string& path : find_unused_libraries(inventory, pool))
      finder.add(Spare::Kind::unused, path);
    finder.add_identical();
  } else {
    finder.add_same_libraries();
  }
  finder.add_second_cudas();
  std::ranges::stable_sort(finder.spares, std::greater(), &Spare::bytes);
  return std::move(finder.spares);
}

}  // namespace gpuship::size
