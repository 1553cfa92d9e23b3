#include "formats/archive/file_lists.h"

#include <algorithm>
#include <cstdint>

#include "base/json_text.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "formats/archive/wheel_record.h"
#include "formats/codec/digest.h"

namespace gpuship::archive {
namespace {

using OrderedJson = nlohmann::ordered_json;

bool is_of_dpkg(std::string_view path) {
  return (path.ends_with(".md5sums") || path.ends_with(".list")) &&
         NestedPath(path).parent().ends_with("var/lib/dpkg/info");
}

std::string revise_python_record(std::string_view text, const LookUp& look_up) {
  return revise_record(
      text, [&](const std::string& path, std::string_view size) -> std::optional<std::string> {
        const std::optional<ListedFile> file = look_up(path, parse_number(size));
        if (file && file->is_gone) return "";
        return file && !size.empty() ? std::optional(hash_and_size(file->content.bytes()))
                                     : std::nullopt;
      });
}

// A line is a path, or ends in one.
std::string revise_lines(std::string_view list, std::string_view text, const LookUp& look_up) {
  constexpr std::size_t kChecksumAndSpaces = 34;
  const bool has_checksums = list.ends_with(".md5sums");
  std::string revised;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    std::string_view path =
        trim(line.substr(std::min(has_checksums ? kChecksumAndSpaces : 0, line.size())));
    if (list.ends_with("has_prefix")) path = path.substr(path.rfind(' ') + 1);
    strip_prefix(path, "/");
    const std::optional<ListedFile> file = look_up(std::string(path), std::nullopt);
    if (file && file->is_gone) continue;
    if (file && has_checksums) {
      revised += fmt::format("{}  {}\n", codec::in_hex(codec::md5(file->content.bytes())), path);
    } else {
      revised += line;
    }
  }
  return revised;
}

// False if the entry is to go.
bool revise_conda_path(OrderedJson& entry, bool is_installed, const LookUp& look_up) {
  const auto size = entry.find("size_in_bytes");
  // conda itself gives a link the size of what it leads to, and others that of its text.
  const bool is_link = entry.value("path_type", "") == "softlink";
  const std::optional<ListedFile> file = look_up(
      entry.at("_path").get<std::string>(), size != entry.end() && size->is_number() && !is_link
                                                ? std::optional(size->get<std::uint64_t>())
                                                : std::nullopt);
  if (!file || file->is_gone) return !file;
  const std::string hash = codec::sha256_in_hex(file->content.bytes());
  // Where the prefix was written into the file, this hash is of the package's copy.
  if (entry.contains("sha256") && !(is_installed && entry.contains("prefix_placeholder")))
    entry["sha256"] = hash;
  if (entry.contains("sha256_in_prefix")) entry["sha256_in_prefix"] = hash;
  if (entry.contains("size_in_bytes")) entry["size_in_bytes"] = file->content.bytes().size();
  return true;
}

std::optional<std::string> revise_conda_json(std::string_view text, const LookUp& look_up) {
  const auto filter = [](OrderedJson& owner, const char* key, const auto& stays) {
    if (!owner.contains(key) || !owner[key].is_array()) return;
    OrderedJson kept = OrderedJson::array();
    for (OrderedJson& entry : owner[key]) {
      if (stays(entry)) kept.push_back(std::move(entry));
    }
    owner[key] = std::move(kept);
  };
  try {
    refuse_deep_json(text);
    const auto old = OrderedJson::parse(text);
    OrderedJson record = old;
    const bool is_installed = record.contains("paths_data");
    filter(is_installed ? record["paths_data"] : record, "paths",
           [&](OrderedJson& entry) { return revise_conda_path(entry, is_installed, look_up); });
    filter(record, "files", [&](const OrderedJson& path) {
      return !look_up(path.get<std::string>(), std::nullopt).value_or(ListedFile()).is_gone;
    });
    return record == old ? std::nullopt : std::optional(record.dump(2) + "\n");
  } catch (const OrderedJson::exception&) {
    return std::nullopt;
  }
}

}  // namespace

bool is_file_list(std::string_view path) {
  const std::string_view name = base_name(path);
  const std::string_view folder = base_name(NestedPath(path).parent());
  return is_record(path) || is_of_dpkg(path) ||
         (folder == "conda-meta" && name.ends_with(".json")) ||
         (folder == "info" && (name == "paths.json" || name == "files" || name == "has_prefix"));
}

unsigned depth_of_file_list(std::string_view path) {
  return is_of_dpkg(path) ? 4 : 1;
}

std::optional<std::string> revise_file_list(std::string_view path, std::string_view text,
                                            const LookUp& look_up) {
  if (path.ends_with(".json")) return revise_conda_json(text, look_up);
  std::string revised =
      is_record(path) ? revise_python_record(text, look_up) : revise_lines(path, text, look_up);
  return revised == text ? std::nullopt : std::optional(std::move(revised));
}

}  // namespace gpuship::archive
