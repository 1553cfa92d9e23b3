#include "scan/other_names.h"

#include <map>
#include <set>

#include "base/error.h"
#include "base/nested_path.h"
#include "formats/amd/data_layout.h"
#include "formats/archive/wheel_record.h"

namespace gpuship::scan {
namespace {

// For all but a Binary, which has its own.
template <typename File>
const std::string& file_of(const File& file) {
  return file.path;
}

void rename(Binary& binary, const OtherName& name) {
  binary.path.replace(0, name.first.size(), name.path);
  if (!binary.archive.empty()) binary.archive = name.path;
}

template <typename File>
void rename(File& file, const OtherName& name) {
  file.path = name.path;
}

template <typename File>
void add_copies(std::vector<File>& files, const std::vector<OtherName>& names) {
  if (names.empty()) return;
  std::multimap<std::string_view, const File*> by_path;
  for (const File& file : files) by_path.emplace(file_of(file), &file);
  std::vector<File> copies;
  for (const OtherName& name : names) {
    for (auto [next, end] = by_path.equal_range(name.first); next != end; ++next)
      rename(copies.emplace_back(*next->second), name);
  }
  // Folders and images are reported by path, and archives in their own order.
  const auto path = [](const File& file) -> const std::string& { return file_of(file); };
  const bool is_by_path = std::ranges::is_sorted(files, {}, path);
  std::ranges::move(copies, std::back_inserter(files));
  if (is_by_path) std::ranges::stable_sort(files, {}, path);
}

// Each name costs as much as a copy. An environment has thousands of equal __init__.py.
void refuse_too_many(const Contents& contents, std::set<std::string_view> costly) {
  constexpr unsigned kMostLinks = 1000;
  for (const TextFile& text : contents.texts) {
    if (text.kept && text.kept->bytes().size() > 16 * kKiB) costly.insert(text.path);
  }
  std::map<std::string_view, unsigned> links;
  for (const OtherName& name : contents.other_names) {
    if (costly.contains(name.first) && ++links[name.first] > kMostLinks)
      throw InputError("has more than {} links to {}", kMostLinks, name.first);
  }
}

// uv's cache holds unpacked wheels, whose files it links into each environment.
bool is_cache_of(const Package* cached, const Package* package) {
  return is_installed(cached) && is_installed(package) && cached->title() == package->title() &&
         cached->kind == Package::Kind::python && cached->installer.empty() &&
         !package->installer.empty();
}

// conda's cache is in no package.
bool is_in_cache(const Package* owner, const Package* first_owner) {
  return (owner == nullptr && first_owner != nullptr) || is_cache_of(owner, first_owner);
}

class Judge {
 public:
  Judge(const Contents& contents, const std::vector<Package>& packages) : owners_(packages) {
    for (const Loadable& file : contents.loadables) {
      files_[file.path] = &file;
      needed_.insert(file.needed.begin(), file.needed.end());
    }
  }

  bool takes_over(const OtherName& name) const {
    return is_cache_of(owners_.of(name.first), owners_.of(name.path));
  }

  bool matters(const OtherName& name) const {
    const Package* owner = owners_.of(name.path);
    if (is_in_cache(owner, owners_.of(name.first))) return false;
    // A wheel has no symbolic links, so there one stands for a file.
    if (owner != nullptr && (!name.is_symbolic || owner->kind == Package::Kind::python))
      return true;
    if (!files_.contains(name.path)) return false;
    const Loadable& first = *files_.at(name.first);
    const PythonUse::Kind use = files_.at(name.path)->use.kind;
    const std::string_view own = base_name(name.path);
    return (use >= PythonUse::Kind::plain && use > first.use.kind) ||
           (needed_.contains(own) && own != first.soname &&
            !base_name(first.path).starts_with(own));
  }

 private:
  Owners owners_;
  std::map<std::string_view, const Loadable*> files_;
  std::set<std::string_view> needed_;
};

}  // namespace

std::vector<OtherName> other_names_in(
    const FileTree& tree, const std::string& root,
    const std::function<std::string(const std::string& origin)>& shown_as) {
  std::vector<OtherName> names;
  for (const auto& [path, entry] : tree.entries()) {
    const bool is_symbolic = !entry.link.empty();
    const auto target = tree.entries().find(is_symbolic ? tree.resolve(path).value_or("") : path);
    if (target == tree.entries().end() || target->second.origin.empty()) continue;
    OtherName name{root + path, shown_as(target->second.origin), is_symbolic};
    if (name.path != name.first) names.push_back(std::move(name));
  }
  return names;
}

void try_other_names(Contents& contents) {
  std::vector<OtherName>& names = contents.other_names;
  if (names.empty()) return;
  // A cache's list of files would make an installed package of it.
  std::erase_if(names, [](const OtherName& name) { return archive::is_record(name.path); });
  std::set<std::string_view> with_code;
  for (const Binary& binary : contents.binaries) with_code.insert(file_of(binary));
  for (const Loadable& file : contents.loadables) with_code.insert(file.path);
  for (const Remark& remark : contents.remarks) with_code.insert(remark.path);
  refuse_too_many(contents, with_code);
  add_copies(contents.texts, names);
  for (OtherName& name : names) name.has_code = with_code.contains(name.first);
  add_copies(contents.loadables, names);
}

std::set<std::string_view> names_in_caches(const Contents& contents, const Owners& owners) {
  std::set<std::string_view> paths;
  for (const OtherName& name : contents.other_names) {
    if (is_in_cache(owners.of(name.path), owners.of(name.first))) paths.insert(name.path);
  }
  return paths;
}

void settle_other_names(Contents& contents, std::vector<Package>& packages) {
  if (contents.other_names.empty()) return;
  std::vector<OtherName> kept;
  std::set<std::string> idle;
  const Judge judge(contents, packages);
  for (const OtherName& name : contents.other_names) {
    if (!name.has_code) continue;
    if (judge.takes_over(name)) idle.insert(name.first);
    judge.matters(name) ? kept.push_back(name) : void(idle.insert(name.path));
  }
  add_copies(contents.binaries, kept);
  add_copies(contents.remarks, kept);
  const auto is_idle = [&](const auto& file) { return idle.contains(file_of(file)); };
  std::erase_if(contents.binaries, is_idle);
  std::erase_if(contents.loadables, is_idle);
  std::erase_if(contents.remarks, [&](const Remark& remark) {
    return is_idle(remark) ||
           (remark.kind == Remark::Kind::kernel_data && !amd::data_file(remark.path));
  });
  for (Package& package : packages)
    std::erase_if(package.files, [&](const std::string& path) { return idle.contains(path); });
  for (System& system : contents.systems) {
    for (const OtherName& name : kept) {
      if (name.path.starts_with(system.root))
        system.links.erase(name.path.substr(system.root.size()));
    }
  }
}

}  // namespace gpuship::scan
