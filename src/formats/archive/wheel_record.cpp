#include "formats/archive/wheel_record.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/codec/encode.h"

namespace gpuship::archive {

bool is_record(std::string_view path) {
  return path.ends_with(".dist-info/RECORD");
}

std::string hash_and_size(Bytes content) {
  return fmt::format("sha256={},{}", codec::base64_url(codec::sha256(content)), content.size());
}

std::string revise_record(std::string_view record, const Revise& revise) {
  std::string revised;
  if (strip_prefix(record, "\xEF\xBB\xBF")) revised = "\xEF\xBB\xBF";
  while (!record.empty()) {
    const std::size_t length = std::min(record.find_first_of("\r\n"), record.size());
    const std::string_view row = record.substr(0, length);
    const std::string_view whole = record.substr(0, record.find_first_not_of("\r\n", length));
    record.remove_prefix(whole.size());
    // Only the path can hold a comma.
    const std::size_t last = row.rfind(',');
    const std::size_t first = last == 0 || last == std::string_view::npos
                                  ? std::string_view::npos
                                  : row.rfind(',', last - 1);
    std::optional<std::string> fields;
    if (first != std::string_view::npos) {
      std::string_view path = row.substr(0, first);
      const bool quoted = strip_prefix(path, "\"") && strip_suffix(path, "\"");
      fields = revise(quoted ? replace_all(path, "\"\"", "\"") : std::string(path),
                      trim(row.substr(last + 1)));
    }
    if (!fields) revised += whole;
    if (fields && !fields->empty())
      revised.append(row.substr(0, first + 1)).append(*fields).append(whole.substr(length));
  }
  return revised;
}

std::vector<std::string> paths_in_record(std::string_view record) {
  std::vector<std::string> paths;
  revise_record(record, [&](const std::string& path, std::string_view /*size*/) {
    paths.emplace_back(trim(path));
    return std::string();
  });
  return paths;
}

}  // namespace gpuship::archive
