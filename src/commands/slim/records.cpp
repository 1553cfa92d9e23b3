#include "commands/slim/records.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/buffer.h"
#include "base/files.h"
#include "formats/archive/wheel_record.h"
#include "source/source.h"

namespace gpuship::slim {
namespace {

std::string folder_above(const std::string& path) {
  return normal_path(path + "/..");
}

std::vector<std::string> records_in(const std::string& folder) {
  std::vector<std::string> records;
  for (const std::string& path : list_names(folder, false)) {
    if (archive::is_record(path + "/RECORD")) records.push_back(path + "/RECORD");
  }
  return records;
}

std::optional<std::string> packages_above(std::string folder) {
  while (folder != "/" && !folder.empty()) {
    folder = folder_above(folder);
    if (!records_in(folder).empty()) return folder;
  }
  return std::nullopt;
}

std::vector<std::string> find_records(const std::string& root, bool look_above) {
  std::vector<std::string> records = list_names(root, true);
  std::erase_if(records, [](const std::string& path) { return !archive::is_record(path); });
  if (const auto above = look_above ? packages_above(root) : std::nullopt)
    std::ranges::move(records_in(*above), std::back_inserter(records));
  std::erase_if(records, [](const std::string& path) { return !is_file(path); });
  return records;
}

}  // namespace

std::string installation_of(const std::string& path) {
  const std::string real = real_path(path);
  return packages_above(real).value_or(is_folder(real) ? real : folder_above(real));
}

void revise_records(const std::string& root, bool look_above,
                    const std::map<std::string, bool>& files,
                    const std::function<bool(const std::string&)>& would_be_removed) {
  std::map<std::string, bool> by_real_name;
  for (const auto& [path, changed] : files) {
    const std::size_t name = path.rfind('/') + 1;
    by_real_name[normal_path(real_path(name == 0 ? "." : path.substr(0, name)) + "/" +
                             path.substr(name))] = changed;
  }
  for (const std::string& record : find_records(real_path(root), look_above)) {
    const std::string base = folder_above(folder_above(record));
    const Buffer old = source::read_file(record);
    const std::string text = archive::revise_record(
        old.bytes().text(),
        [&](const std::string& row, std::string_view size) -> std::optional<std::string> {
          const std::string path =
              normal_path(row.starts_with('/') ? row : fmt::format("{}/{}", base, row));
          const auto file = by_real_name.find(path);
          if (file == by_real_name.end())
            return would_be_removed(path) && !exists(path) ? std::optional("") : std::nullopt;
          const auto status = status_of(file->first);
          if (!status) return "";
          if (size.empty() || (!file->second && size == std::to_string(status->bytes)))
            return std::nullopt;
          return archive::hash_and_size(source::read_file(file->first).bytes());
        });
    if (text != old.bytes().text()) write_file(record, Bytes(text));
  }
}

}  // namespace gpuship::slim
