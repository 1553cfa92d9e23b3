// Which libraries nothing links or names.
//
// A wrong "unused" breaks an environment, so any mention counts: the name without "lib" and ".so",
// in a linked file's strings or in any text, or the start of it before a placeholder. What only
// unused libraries mention is unused too.
#include <re2/set.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "commands/size/size.h"
#include "formats/archive/file_lists.h"
#include "formats/object/elf.h"
#include "model/library_names.h"
#include "scan/identify.h"
#include "scan/records.h"
#include "source/source.h"

namespace gpuship::size {
namespace {

struct Suspect {
  std::string path;
  std::vector<std::string> names;  // its own, and those of the links to it
};

// Only those of a toolkit or beside GPU code, since others have ways of loading that we do not
// know.
std::vector<Suspect> suspects_in(const Inventory& inventory) {
  std::set<std::string_view> with_gpu_code;
  for (const Binary& binary : inventory.binaries)
    with_gpu_code.insert(NestedPath(binary.path).levels().back());
  std::map<std::string_view, const InstalledFile*> files;
  std::set<std::string_view> gpu_folders;
  for (const InstalledFile& file : inventory.files) {
    files[file.path] = &file;
    if (with_gpu_code.contains(file.path)) gpu_folders.insert(NestedPath(file.path).parent());
  }
  std::vector<Suspect> suspects;
  for (const Loadable& library : inventory.loadables) {
    const std::string_view name = base_name(library.path);
    const std::string_view folder = NestedPath(library.path).parent();
    const auto file = files.find(library.path);
    if (file == files.end() || file->second->bytes < kMiB || file->second->package.empty() ||
        library.is_program || !name.starts_with("lib") || !contains(name, ".so") ||
        !(gpu_folders.contains(folder) || is_of_gpu_toolkit(name)) ||
        contains(lower_case(base_name(folder)), "plugin"))
      continue;
    Suspect& suspect = suspects.emplace_back(Suspect{library.path, {std::string(name)}});
    if (!library.soname.empty()) add_once(suspect.names, library.soname);
  }
  return suspects;
}

void add_other_names(const std::string& folder, std::vector<Suspect>& suspects) {
  std::map<FileIdentity, Suspect*> by_identity;
  for (Suspect& suspect : suspects)
    by_identity[status_of(suspect.path).value_or(FileStatus()).identity] = &suspect;
  for (const std::string& path : list_names(folder, true)) {
    const auto status = contains(base_name(path), ".so") ? status_of(path) : std::nullopt;
    if (status && by_identity.contains(status->identity))
      add_once(by_identity[status->identity]->names, base_name(path));
  }
}

std::string pattern_of(const Suspect& suspect) {
  std::vector<std::string> forms;
  for (std::string_view name : suspect.names) {
    name = name.substr(0, std::min(name.find(".so"), name.find(".cpython")));
    strip_suffix(name, ".abi3");
    for (std::size_t end = 4; end < name.size(); ++end) {
      if (!is_alphanumeric(name[end - 1]))
        add_once(forms, RE2::QuoteMeta(name.substr(0, end)) + R"((?:%[sd]|[{*"'\x00]))");
    }
    strip_prefix(name, "lib");
    add_once(forms, RE2::QuoteMeta(name));
  }
  return join(forms, "|");
}

// Headers, records and documents name every library, and load none.
bool may_load_libraries(std::string_view path) {
  static const std::set<std::string_view> never = {".h",   ".hpp",   ".cuh", ".inl", ".pyc",
                                                   ".pyi", ".pxd",   ".pc",  ".md",  ".rst",
                                                   ".a",   ".cmake", ".html"};
  const std::string_view name = base_name(path);
  return !never.contains(name.substr(std::min(name.rfind('.'), name.size()))) &&
         !contains(path, ".dist-info/") && !archive::is_file_list(path) &&
         !scan::is_package_record(path);
}

std::vector<Bytes> strings_of(Bytes file) {
  if (scan::identify(file, "") != scan::FileKind::host_elf)
    return contains(file.first(kKiB).text(), {"\0", 1}) ? std::vector<Bytes>() : std::vector{file};
  const object::ElfFile elf(file);
  if (elf.sections().empty()) return {file};
  std::vector<Bytes> parts;
  for (const object::ElfSection& section : elf.sections()) {
    if (section.name.starts_with(".rodata") || section.name == ".lrodata" ||
        section.name == ".data" || section.name == ".dynstr")
      parts.push_back(elf.content(section));
  }
  return parts;
}

}  // namespace

std::vector<std::string> find_unused_libraries(const Inventory& inventory, ThreadPool& pool) {
  std::vector<Suspect> suspects = suspects_in(inventory);
  if (suspects.empty()) return {};
  add_other_names(inventory.artifact, suspects);
  RE2::Options options(RE2::Latin1);
  options.set_max_mem(256 * kMiB);
  RE2::Set names(options, RE2::UNANCHORED);
  for (const Suspect& suspect : suspects) names.Add(pattern_of(suspect), nullptr);
  if (!names.Compile()) return {};

  std::vector<std::set<int>> mentions(inventory.files.size());
  std::atomic<bool> all_read = true;
  pool.for_each(mentions.size(), [&](std::size_t index) {
    const std::string& path = inventory.files[index].path;
    if (!may_load_libraries(path)) return;
    try {
      const Buffer file = source::read_file(path);
      for (const Bytes part : strings_of(file.bytes())) {
        std::vector<int> found;
        RE2::Set::ErrorInfo error{};
        names.Match(part.text(), &found, &error);
        if (error.kind != RE2::Set::kNoError) all_read = false;
        mentions[index].insert(found.begin(), found.end());
      }
    } catch (const InputError&) {
      all_read = false;
    }
  });
  if (!all_read) return {};

  std::set<std::string> unused;
  for (const Suspect& suspect : suspects) unused.insert(suspect.path);
  for (std::size_t count = 0; count != unused.size();) {
    count = unused.size();
    for (std::size_t index = 0; index < mentions.size(); ++index) {
      if (mentions[index].empty() || unused.contains(inventory.files[index].path)) continue;
      for (const int number : mentions[index])
        unused.erase(suspects[static_cast<std::size_t>(number)].path);
    }
  }
  return {unused.begin(), unused.end()};
}

}  // namespace gpuship::size
