#include "compat/kpack.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/files.h"
#include "base/nested_path.h"

namespace gpuship::compat {
namespace {

std::string normal(std::string_view path) {
  return normal_path(NestedPath(path).flattened());
}

bool is_on_search_path(const Binary& archive, const Binary& library) {
  constexpr std::string_view kTarget = "@GFXARCH@";
  const std::string place = normal(archive.path);
  return std::ranges::any_of(library.kpack_paths, [&](const std::string& relative) {
    const std::string pattern = normal(library.path + "/../" + relative);
    const std::size_t at = pattern.find(kTarget);
    if (at == std::string::npos) return pattern == place;
    return place.starts_with(pattern.substr(0, at)) &&
           place.ends_with(pattern.substr(at + kTarget.size()));
  });
}

class Archives {
 public:
  void add(const Binary& archive) {
    for (const Module& entry : archive.modules) {
      entries_[entry.source].push_back(&entry);
      for (const Image& image : entry.images) targets_.insert(image.target);
    }
  }

  bool empty() const { return entries_.empty(); }

  std::vector<Module> all_modules() const {
    std::vector<Module> modules;
    modules.reserve(entries_.size());
    for (const auto& [key, entries] : entries_)
      fill(modules.emplace_back(Module{.vendor = Vendor::amd, .source = key}));
    return modules;
  }

  void fill(Module& module) const {
    module.role = Role::registered;
    std::set<Target> absent = targets_;
    auto found = entries_.find(module.source);
    // Early archives have one module for each library, and no index in the key.
    if (found == entries_.end() && module.source.ends_with("#0"))
      found = entries_.find(module.source.substr(0, module.source.size() - 2));
    if (found != entries_.end()) {
      module.content = Content::nothing;
      for (const Module* entry : found->second) {
        module.content = std::min(module.content, entry->content);
        if (module.kernel_names.empty()) module.kernel_names = entry->kernel_names;
        std::ranges::copy(entry->images, std::back_inserter(module.images));
        for (const Image& image : entry->images) absent.erase(image.target);
      }
    }
    module.kpack_gaps.assign(absent.begin(), absent.end());
  }

 private:
  std::map<std::string, std::vector<const Module*>> entries_;
  std::set<Target> targets_;
};

}  // namespace

std::vector<const Binary*> rejoin_kpack(const Inventory& inventory, std::deque<Binary>& store) {
  std::vector<const Binary*> archives;
  for (const Binary& binary : inventory.binaries) {
    if (binary.format == FileFormat::kpack) archives.push_back(&binary);
  }
  std::vector<const Binary*> binaries;
  std::set<const Binary*> used;
  for (const Binary& binary : inventory.binaries) {
    Archives own;
    for (const Binary* archive : archives) {
      if (!is_on_search_path(*archive, binary)) continue;
      own.add(*archive);
      used.insert(archive);
    }
    if (own.empty()) {
      if (binary.format != FileFormat::kpack) binaries.push_back(&binary);
      continue;
    }
    binaries.push_back(&store.emplace_back(binary));
    for (Module& module : store.back().modules) {
      if (module.role == Role::kpack_ref) own.fill(module);
    }
  }
  std::erase_if(archives, [&](const Binary* archive) { return used.contains(archive); });
  if (archives.empty()) return binaries;
  Archives rest;
  for (const Binary* archive : archives) rest.add(*archive);
  binaries.push_back(&store.emplace_back(Binary{
      .path = common_place(archives), .format = FileFormat::kpack, .modules = rest.all_modules()}));
  return binaries;
}

}  // namespace gpuship::compat
