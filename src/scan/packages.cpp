#include "scan/packages.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "base/unicode.h"
#include "formats/archive/package_metadata.h"
#include "formats/archive/wheel_record.h"
#include "formats/python/source.h"
#include "scan/python_uses.h"

namespace gpuship::scan {
namespace {

std::string_view folder_name(std::string_view path) {
  return base_name(NestedPath(path).parent());
}

// What the path starts with, before its last `levels` names.
std::string_view root_above(std::string_view path, unsigned levels) {
  for (; levels > 1 && !path.empty(); --levels)
    path.remove_suffix(std::min(base_name(path).size() + 1, path.size()));
  return path.substr(0, path.size() - base_name(path).size());
}

bool is_conda_record(std::string_view path) {
  return path.ends_with(".json") && folder_name(path) == "conda-meta";
}

bool is_dpkg_list(std::string_view path) {
  return path.ends_with(".list") && root_above(path, 1).ends_with("var/lib/dpkg/info/");
}

std::string_view package_file_around(std::string_view path) {
  for (const std::string_view level : NestedPath(path).levels()) {
    if (level != path && archive::package_named(base_name(level))) return level;
  }
  return {};
}

// The files that are worth an owner, by their paths as an installer would write them.
class KnownFiles {
 public:
  explicit KnownFiles(const Contents& contents) {
    for (const Binary& binary : contents.binaries)
      add_code(binary.archive.empty() ? binary.path : binary.archive);
    for (const Loadable& file : contents.loadables) add_code(file.path);
    for (const Remark& remark : contents.remarks) add_code(remark.path);
    for (const TextFile& text : contents.texts) paths_.emplace(key_of(text.path), text.path);
  }

  // Empty if it is none of them.
  std::string_view find(std::string_view root, std::string_view relative) const {
    const auto found = paths_.find(key_of(std::string(root).append(relative)));
    return found == paths_.end() ? std::string_view() : found->second;
  }

  const std::set<std::string_view>& with_code() const { return with_code_; }

 private:
  static std::string key_of(std::string_view path) {
    const std::string flat = replace_all(NestedPath(path).flattened(), "\\", "/");
    const bool is_plain = !contains(flat, "./") && !contains(flat, "//");
    return is_plain ? flat : normal_path(flat);
  }

  void add_code(std::string_view path) {
    with_code_.insert(path);
    for (const std::string_view level : NestedPath(path).levels()) {
      paths_.emplace(key_of(level), level);
      if (level != path) with_code_.insert(level);
    }
  }

  std::unordered_map<std::string, std::string_view> paths_;
  std::set<std::string_view> with_code_;
};

class RecordReader {
 public:
  RecordReader(const Contents& contents, const KnownFiles& known) : known_(known) {
    for (const TextFile& text : contents.texts) {
      if (!is_package_record(text.path)) continue;
      records_[text.path] = &text;
      if (text.path.ends_with("/status"))
        dpkg_versions_[root_above(text.path, 1)] = archive::read_dpkg_status(text.read().bytes());
    }
  }

  // Those that each stand for an installed package.
  std::vector<const TextFile*> file_lists() const {
    std::vector<const TextFile*> lists;
    // A conda package also installs a RECORD, and its users know it by conda's name.
    for (const auto is_list : {is_conda_record, archive::is_record, is_dpkg_list}) {
      for (const auto& [path, text] : records_) {
        if (is_list(path) && package_file_around(path).empty()) lists.push_back(text);
      }
    }
    return lists;
  }

  Package read_list(const std::string& path, Bytes bytes) const {
    if (is_conda_record(path)) return archive::read_conda_record(bytes);
    return archive::is_record(path) ? read_record(path, bytes) : read_dpkg_list(path, bytes);
  }

  Package read_installed(const TextFile& list) const {
    const Buffer file = list.read();
    Package package = read_list(list.path, file.bytes());
    const std::string_view root =
        root_above(list.path, package.kind == Package::Kind::debian ? 5 : 2);
    for (std::string& path : package.files) path = known_.find(root, path);
    std::erase(package.files, "");
    package.installed = true;
    return package;
  }

  Package read_package_file(std::string_view path) const {
    Package package = archive::package_named(base_name(path)).value_or(Package());
    package.files = {std::string(path)};
    const std::string root = NestedPath::of_member(path, "");
    for (auto next = records_.lower_bound(root);
         path.ends_with(".whl") && next != records_.end() && next->first.starts_with(root);
         ++next) {
      if (next->first.ends_with("/METADATA") && root_above(next->first, 2) == root)
        archive::read_python_metadata(next->second->read().bytes(), package);
    }
    return package;
  }

 private:
  Package read_record(std::string_view path, Bytes file) const {
    Package package = archive::package_named(folder_name(path)).value_or(Package());
    if (const auto metadata = records_.find(std::string(root_above(path, 1)) + "METADATA");
        metadata != records_.end())
      archive::read_python_metadata(metadata->second->read().bytes(), package);
    package.files = archive::paths_in_record(decode_saved_text(file));
    return package;
  }

  Package read_dpkg_list(std::string_view path, Bytes file) const {
    const std::string_view name = base_name(path).substr(0, base_name(path).rfind('.'));
    Package package{Package::Kind::debian, std::string(name.substr(0, name.find(':')))};
    if (const auto status = dpkg_versions_.find(root_above(path, 2));
        status != dpkg_versions_.end() && status->second.contains(package.name))
      package.version = status->second.at(package.name);
    for (const std::string_view line : split(file.text(), "\r\n")) {
      package.files.emplace_back(line.substr(1));
      // Where /lib is a link to /usr/lib, the lists still have the old place.
      if (line.starts_with("/lib")) package.files.push_back("usr" + std::string(line));
    }
    return package;
  }

  const KnownFiles& known_;
  std::map<std::string_view, const TextFile*> records_;
  std::map<std::string_view, std::map<std::string, std::string>> dpkg_versions_;  // by folder
};

std::vector<Package> read_packages(const Contents& contents, const KnownFiles& known,
                                   std::vector<Remark>& faults, ThreadPool& pool) {
  const RecordReader reader(contents, known);
  std::vector<std::string_view> package_files;
  for (const std::string_view path : known.with_code()) {
    if (archive::package_named(base_name(path))) package_files.push_back(path);
  }
  const std::vector<const TextFile*> lists = reader.file_lists();
  std::vector<Package> packages(package_files.size() + lists.size());
  faults.resize(packages.size());
  pool.for_each(packages.size(), [&](std::size_t index) {
    const TextFile* list =
        index < package_files.size() ? nullptr : lists[index - package_files.size()];
    try {
      packages[index] = list != nullptr ? reader.read_installed(*list)
                                        : reader.read_package_file(package_files[index]);
    } catch (const InputError& error) {
      faults[index] = {
          Remark::Kind::bad_metadata,
          std::string(list != nullptr ? list->path : package_files[index]),
          fmt::format("does not say which files make a package, since {}", error.what())};
    }
  });
  std::erase_if(faults, [](const Remark& fault) { return fault.path.empty(); });
  return packages;
}

// As PyTorch does, in the version.py of its top folder.
void read_declared_toolkit(const TextFile& text, Package& package) {
  const python::Source source = python::read_source(text.read().bytes());
  const auto declared = [&](const char* name) -> std::optional<Version> {
    const auto found = source.constants.find(name);
    const auto version =
        found == source.constants.end()
            ? std::nullopt
            : DottedVersion::parse(found->second.substr(0, found->second.find('-')));
    return version ? std::optional(version->series()) : std::nullopt;
  };
  if (!package.cuda) package.cuda = declared("cuda");
  if (!package.rocm) package.rocm = declared("hip");
}

}  // namespace

bool is_package_record(std::string_view path) {
  return archive::is_record(path) || path.ends_with(".dist-info/METADATA") ||
         is_conda_record(path) || is_dpkg_list(path) || path.ends_with("var/lib/dpkg/status");
}

std::vector<Package> find_packages(Contents& contents, ThreadPool& pool) {
  const KnownFiles known(contents);
  std::vector<Remark> faults;
  std::vector<Package> packages = read_packages(contents, known, faults, pool);

  // Files of no package are taken for one.
  std::map<const Package*, PythonScope> scopes;
  const Owners owners(packages);
  for (const Binary& binary : contents.binaries) {
    if (!binary.host.empty()) scopes[owners.of(binary.path)];
  }
  for (Loadable& file : contents.loadables) {
    if (const auto scope = scopes.find(owners.of(file.path)); scope != scopes.end())
      scope->second.libraries.push_back(&file);
  }
  for (const TextFile& text : contents.texts) {
    if (!text.path.ends_with(".py")) continue;
    const Package* owner = owners.of(text.path);
    if (const auto scope = scopes.find(owner); scope != scopes.end())
      scope->second.sources.push_back(&text);
    if (is_installed(owner) && base_name(text.path) == "version.py")
      read_declared_toolkit(text, packages[owner - packages.data()]);
  }
  for (const auto& [owner, scope] : scopes) find_python_uses(scope, pool);

  for (Package& package : packages) {
    std::erase_if(package.files,
                  [&](const std::string& path) { return !known.with_code().contains(path); });
  }
  std::erase_if(packages, [](const Package& package) {
    return package.files.empty() && !package.cuda && !package.rocm;
  });
  std::ranges::move(faults, std::back_inserter(contents.remarks));
  return packages;
}

}  // namespace gpuship::scan
