#include "scan/packages.h"

#include <algorithm>
#include <set>

#include "base/nested_path.h"
#include "formats/python/source.h"
#include "model/library_names.h"
#include "scan/identify.h"
#include "scan/other_names.h"
#include "scan/python_uses.h"
#include "scan/records.h"

namespace gpuship::scan {
namespace {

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

// Those with GPU code, and those that need a library of others, which may not be there. Files of no
// package are taken for one.
std::map<const Package*, PythonScope> scopes_to_read(Contents& contents, const Owners& owners) {
  std::map<const Package*, PythonScope> scopes;
  std::set<std::string_view> with_gpu_code;
  for (const Binary& binary : contents.binaries) {
    if (binary.host.empty()) continue;
    scopes[owners.of(binary.path)];
    with_gpu_code.insert(binary.path);
  }
  for (const OtherName& name : contents.other_names) {
    const Package* owner = owners.of(name.path);
    if (owner != nullptr && with_gpu_code.contains(name.first)) scopes[owner];
  }
  std::set<std::pair<const Package*, std::string_view>> own_names;
  for (const Loadable& file : contents.loadables) {
    own_names.emplace(owners.of(file.path), base_name(file.path));
    own_names.emplace(owners.of(file.path), file.soname);
  }
  for (const Loadable& file : contents.loadables) {
    const Package* owner = owners.of(file.path);
    if (is_installed(owner) && std::ranges::any_of(file.needed, [&](const std::string& name) {
          return !is_system_library(name) && !own_names.contains({owner, name});
        }))
      scopes[owner];
  }
  for (Loadable& file : contents.loadables) {
    if (const auto scope = scopes.find(owners.of(file.path)); scope != scopes.end())
      scope->second.libraries.push_back(&file);
  }
  return scopes;
}

// One file that compiles kernels is enough to know that of its package.
std::vector<Remark> first_compilers(
    const std::map<const Package*, std::vector<const TextFile*>>& unread, ThreadPool& pool) {
  std::vector<const std::vector<const TextFile*>*> lists;
  lists.reserve(unread.size());
  for (const auto& [owner, texts] : unread) lists.push_back(&texts);
  std::vector<Remark> remarks(lists.size());
  pool.for_each(lists.size(), [&](std::size_t index) {
    for (const TextFile* text : *lists[index]) {
      const auto compiler = run_time_compiler(text->read().bytes());
      if (!compiler) continue;
      remarks[index] = {Remark::Kind::compiles_at_run_time, text->path, std::string(*compiler)};
      return;
    }
  });
  std::erase_if(remarks, [](const Remark& remark) { return remark.path.empty(); });
  return remarks;
}

}  // namespace

void find_packages(Contents& contents, bool with_all_files, ThreadPool& pool,
                   Inventory& inventory) {
  try_other_names(contents);
  Records records = read_records(contents, with_all_files, pool);
  std::vector<Package>& packages = records.packages;
  for (std::size_t index = 0; index < packages.size(); ++index) {
    for (const std::size_t number : records.listed[index]) {
      std::string& owner = contents.files[number].package;
      if (owner.empty()) owner = packages[index].title();
    }
  }
  const Owners owners(packages);
  std::map<const Package*, PythonScope> scopes = scopes_to_read(contents, owners);
  std::map<const Package*, std::vector<const TextFile*>> unread;
  const std::set<std::string_view> cached = names_in_caches(contents, owners);
  for (const TextFile& text : contents.texts) {
    if (!text.path.ends_with(".py") || cached.contains(text.path)) continue;
    const Package* owner = owners.of(text.path);
    if (const auto scope = scopes.find(owner); scope != scopes.end())
      scope->second.sources.push_back(&text);
    if (text.is_unread && !is_a_test(text.path)) unread[owner].push_back(&text);
    if (is_installed(owner) && base_name(text.path) == "version.py")
      read_declared_toolkit(text, packages[owner - packages.data()]);
  }
  for (Remark& remark : first_compilers(unread, pool)) {
    records.with_code.insert(std::ranges::find(contents.texts, remark.path, &TextFile::path)->path);
    records.remarks.push_back(std::move(remark));
  }
  std::vector<const PythonScope*> largest_first;
  largest_first.reserve(scopes.size());
  for (const auto& [owner, scope] : scopes) largest_first.push_back(&scope);
  std::ranges::stable_sort(largest_first, std::greater(),
                           [](const PythonScope* scope) { return scope->sources.size(); });
  pool.for_each(largest_first.size(),
                [&](std::size_t index) { find_python_uses(*largest_first[index], pool); });

  for (Package& package : packages) {
    std::erase_if(package.files,
                  [&](const std::string& path) { return !records.with_code.contains(path); });
  }
  settle_other_names(contents, packages);
  for (Package& package : packages) {
    if (!package.files.empty() || package.cuda || package.rocm) {
      inventory.packages.push_back(std::move(package));
    } else if (package.installed && package.kind == Package::Kind::python) {
      inventory.other_packages.push_back(std::move(package));
    }
  }
  inventory.file_conflicts = std::move(records.conflicts);
  std::ranges::move(records.remarks, std::back_inserter(contents.remarks));
}

}  // namespace gpuship::scan
