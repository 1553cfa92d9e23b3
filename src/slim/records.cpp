#include "slim/records.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/buffer.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/tree.h"
#include "formats/archive/file_lists.h"
#include "formats/archive/wheel_record.h"
#include "source/source.h"

namespace gpuship::slim {
namespace {

std::vector<std::string> records_in(const std::string& folder) {
  std::vector<std::string> records;
  for (const std::string& path : list_names(folder, false)) {
    if (archive::is_record(path + "/RECORD")) records.push_back(path + "/RECORD");
  }
  return records;
}

std::optional<std::string> nearest_above(std::string folder, bool (*is_it)(const std::string&)) {
  while (folder != root_of(folder)) {
    folder = parent_of(folder);
    if (is_it(folder)) return folder;
  }
  return std::nullopt;
}

std::optional<std::string> packages_above(const std::string& path) {
  return nearest_above(path, [](const std::string& folder) { return !records_in(folder).empty(); });
}

std::optional<std::string> conda_prefix_above(const std::string& path) {
  return nearest_above(path,
                       [](const std::string& folder) { return is_folder(folder + "/conda-meta"); });
}

std::vector<std::string> find_records(const std::string& root, bool look_above) {
  std::vector<std::string> records = list_names(root, true);
  if (const auto above = look_above ? packages_above(root) : std::nullopt)
    std::ranges::move(records_in(*above), std::back_inserter(records));
  if (const auto above = look_above ? conda_prefix_above(root) : std::nullopt)
    std::ranges::move(list_names(*above + "/conda-meta", false), std::back_inserter(records));
  std::erase_if(records, [](const std::string& path) {
    return !archive::is_file_list(path) || !is_file(path);
  });
  return records;
}

// Through the links among its folders, and not through the file's own.
std::string in_real_folder(const std::string& path) {
  const std::size_t name = path.rfind('/') + 1;
  return normal_path(resolved_path(name == 0 ? "." : path.substr(0, name)) + "/" +
                     path.substr(name));
}

class FileLookUp {
 public:
  FileLookUp(const std::map<std::string, Fate>& files,
             std::function<bool(const std::string&)> would_be_removed)
      : would_be_removed_(std::move(would_be_removed)) {
    for (const auto& [path, fate] : files) {
      fates_[in_real_folder(path)] = fate;
      stems_.emplace(stem_of(path));
    }
  }

  std::optional<archive::ListedFile> at(const std::string& path,
                                        std::optional<std::uint64_t> size) const {
    // An environment lists many thousand files, and a library's links share the start of its name.
    auto file = fates_.end();
    if (stems_.contains(stem_of(path))) {
      file = fates_.find(in_real_folder(path));
      if (file == fates_.end()) file = fates_.find(real_path(path));
    }
    archive::ListedFile gone{true};
    if (file == fates_.end())
      return would_be_removed_(path) && !exists(path) ? std::optional(gone) : std::nullopt;
    const auto status = status_of(file->first);
    if (file->second == Fate::removed || !status) return gone;
    if (file->second == Fate::kept && size.value_or(status->bytes) == status->bytes)
      return std::nullopt;
    return archive::ListedFile{false, source::read_file(file->first)};
  }

 private:
  static std::string_view stem_of(std::string_view path) {
    return base_name(path).substr(0, base_name(path).find_first_of(".-"));
  }

  std::function<bool(const std::string&)> would_be_removed_;
  std::map<std::string, Fate> fates_;
  std::set<std::string, std::less<>> stems_;
};

}  // namespace

std::string installation_of(const std::string& path) {
  const std::string real = real_path(path);
  const std::string own = packages_above(real).value_or(is_folder(real) ? real : parent_of(real));
  return conda_prefix_above(own).value_or(own);
}

void revise_records(const std::string& root, bool look_above,
                    const std::map<std::string, Fate>& files,
                    const std::function<bool(const std::string&)>& would_be_removed) {
  const FileLookUp look_up(files, would_be_removed);
  for (const std::string& record : find_records(real_path(root), look_above)) {
    std::string base = parent_of(record);
    for (unsigned level = 0; level < archive::depth_of_file_list(record); ++level)
      base = parent_of(base);
    const Buffer old = source::read_file(record);
    const auto text = archive::revise_file_list(
        record, old.bytes().text(),
        [&](const std::string& listed, std::optional<std::uint64_t> size) {
          return look_up.at(normal_path(path_in(base, with_slashes(listed))), size);
        });
    if (text) write_file(record, Bytes(*text));
  }
}

}  // namespace gpuship::slim
