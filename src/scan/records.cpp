#include "scan/records.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "base/unicode.h"
#include "formats/archive/package_metadata.h"
#include "formats/archive/wheel_record.h"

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
  KnownFiles(const Contents& contents, bool with_all_files) {
    for (const Binary& binary : contents.binaries) add_code(file_of(binary));
    for (const Loadable& file : contents.loadables) add_code(file.path);
    for (const Remark& remark : contents.remarks) add_code(remark.path);
    for (const OtherName& name : contents.other_names) {
      if (name.has_code) add_code(name.path);
    }
    for (const TextFile& text : contents.texts) paths_.emplace(key_of(text.path), text.path);
    for (std::size_t index = 0; with_all_files && index < contents.files.size(); ++index)
      numbers_.emplace(key_of(contents.files[index].path), index);
  }

  // Its place among all files of the input.
  std::optional<std::size_t> number_of(std::string_view root, std::string_view relative) const {
    if (numbers_.empty()) return std::nullopt;
    const auto found = numbers_.find(key_of(std::string(root).append(relative)));
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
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
  std::unordered_map<std::string, std::size_t> numbers_;
  std::set<std::string_view> with_code_;
};

// What a package's RECORD says of a file with code.
struct Claim {
  std::string_view path;
  std::string package;
  std::string hash_and_size;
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

  Package read_installed(const TextFile& list, std::vector<Claim>& claims,
                         std::vector<std::size_t>& numbers) const {
    const Buffer file = list.read();
    std::vector<archive::RecordRow> rows;
    Package package;
    if (archive::is_record(list.path)) {
      package = read_distribution(root_above(list.path, 1));
      rows = archive::read_record(decode_saved_text(file.bytes()));
    } else {
      package = is_conda_record(list.path) ? archive::read_conda_record(file.bytes())
                                           : read_dpkg_list(list.path, file.bytes());
      for (std::string& path : std::exchange(package.files, {})) rows.push_back({std::move(path)});
    }
    package.installed = true;
    package.folder = root_above(list.path, package.kind == Package::Kind::debian ? 5 : 2);
    for (auto& [listed, hash_and_size] : rows) {
      if (const auto number = known_.number_of(package.folder, listed)) numbers.push_back(*number);
      if (listed.ends_with(".pyc")) continue;
      const std::string_view path = known_.find(package.folder, listed);
      if (!path.empty()) package.files.emplace_back(path);
      if (hash_and_size.empty() || listed.ends_with(".py")) continue;
      if (path.empty() && (contains(base_name(listed), ".so") || listed.ends_with(".dll")))
        package.lost_files.emplace_back(base_name(listed));
      if (known_.with_code().contains(path))
        claims.push_back({path, package.name, std::move(hash_and_size)});
    }
    return package;
  }

  Package read_package_file(std::string_view path) const {
    Package package = archive::package_named(base_name(path)).value_or(Package());
    package.files = {std::string(path)};
    const std::string root = NestedPath::of_member(path, "");
    for (auto next = records_.lower_bound(root);
         path.ends_with(".whl") && next != records_.end() && next->first.starts_with(root);
         ++next) {
      if (root_above(next->first, 2) != root) continue;
      if (next->first.ends_with("/METADATA"))
        archive::read_python_metadata(next->second->read().bytes(), package);
      if (next->first.ends_with("/variant.json"))
        package.variant = std::string(next->second->read().bytes().text());
    }
    return package;
  }

 private:
  // `folder` is its .dist-info, with a slash.
  Package read_distribution(std::string_view folder) const {
    Package package =
        archive::package_named(base_name(folder.substr(0, folder.size() - 1))).value_or(Package());
    const auto file = [&](const char* name) {
      const auto found = records_.find(std::string(folder) + name);
      return found == records_.end() ? Buffer() : found->second->read();
    };
    archive::read_python_metadata(file("METADATA").bytes(), package);
    package.platforms = archive::read_wheel_platforms(file("WHEEL").bytes());
    package.is_from_url = !file("direct_url.json").bytes().empty();
    package.installer = lower_case(trim(decode_saved_text(file("INSTALLER").bytes())));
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

// Sizes tell most contents apart, and hashing a library takes a second.
std::string whose_content(std::string_view path, const std::vector<const Claim*>& claims,
                          std::uint64_t bytes) {
  std::vector<const Claim*> fitting;
  std::ranges::copy_if(claims, std::back_inserter(fitting), [&](const Claim* claim) {
    return claim->hash_and_size.ends_with(fmt::format(",{}", bytes));
  });
  if (fitting.size() > 1 && is_file(std::string(path))) {
    const std::string actual = archive::hash_and_size(source::read_file(std::string(path)).bytes());
    std::erase_if(fitting, [&](const Claim* claim) { return claim->hash_and_size != actual; });
  }
  const auto differs = [&](const Claim* claim) {
    return claim->hash_and_size != fitting.front()->hash_and_size;
  };
  return fitting.empty() || std::ranges::any_of(fitting, differs) ? "" : fitting.front()->package;
}

// The file is left with the package whose content it has.
void find_conflicts(const std::vector<std::vector<Claim>>& claims, const Contents& contents,
                    Records& records) {
  std::map<std::string_view, std::vector<const Claim*>> by_path;
  for (const std::vector<Claim>& own : claims) {
    for (const Claim& claim : own) by_path[claim.path].push_back(&claim);
  }
  for (const auto& [path, rivals] : by_path) {
    if (std::ranges::all_of(rivals, [&](const Claim* claim) {
          return claim->hash_and_size == rivals.front()->hash_and_size;
        }))
      continue;
    const auto name = std::ranges::find(contents.other_names, path, &OtherName::path);
    const auto file =
        std::ranges::find(contents.files, name == contents.other_names.end() ? path : name->first,
                          &InstalledFile::path);
    FileConflict conflict{
        .path = std::string(path),
        .winner = whose_content(path, rivals, file == contents.files.end() ? 0 : file->bytes)};
    for (const Claim* claim : rivals) add_once(conflict.packages, claim->package);
    // One name twice is the record that an upgrade left behind.
    if (conflict.packages.size() < 2) continue;
    for (Package& package : records.packages) {
      if (!conflict.winner.empty() && package.name != conflict.winner)
        std::erase(package.files, path);
    }
    records.conflicts.push_back(std::move(conflict));
  }
}

}  // namespace

bool is_package_record(std::string_view path) {
  return archive::is_record(path) || path.ends_with(".dist-info/METADATA") ||
         path.ends_with(".dist-info/direct_url.json") || path.ends_with(".dist-info/WHEEL") ||
         path.ends_with(".dist-info/INSTALLER") || path.ends_with(".dist-info/variant.json") ||
         is_conda_record(path) || is_dpkg_list(path) || path.ends_with("var/lib/dpkg/status");
}

Records read_records(const Contents& contents, bool with_all_files, ThreadPool& pool) {
  const KnownFiles known(contents, with_all_files);
  const RecordReader reader(contents, known);
  std::vector<std::string_view> package_files;
  for (const std::string_view path : known.with_code()) {
    if (archive::package_named(base_name(path))) package_files.push_back(path);
  }
  const std::vector<const TextFile*> lists = reader.file_lists();
  const std::size_t count = package_files.size() + lists.size();
  Records records{std::vector<Package>(count),
                  {},
                  std::vector<Remark>(count),
                  known.with_code(),
                  std::vector<std::vector<std::size_t>>(count)};
  std::vector<std::vector<Claim>> claims(count);
  pool.for_each(count, [&](std::size_t index) {
    const TextFile* list =
        index < package_files.size() ? nullptr : lists[index - package_files.size()];
    try {
      records.packages[index] =
          list != nullptr ? reader.read_installed(*list, claims[index], records.listed[index])
                          : reader.read_package_file(package_files[index]);
    } catch (const InputError& error) {
      records.remarks[index] = {
          Remark::Kind::bad_metadata,
          std::string(list != nullptr ? list->path : package_files[index]),
          fmt::format("does not say which files make a package, since {}", error.what())};
    }
  });
  std::erase_if(records.remarks, [](const Remark& fault) { return fault.path.empty(); });
  find_conflicts(claims, contents, records);
  return records;
}

}  // namespace gpuship::scan
