#include "formats/archive/wheel_record.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/codec/digest.h"

namespace gpuship::archive {
namespace {

struct RecordLine {
  std::string_view whole;  // with its line ends
  std::string_view row;
  std::optional<std::string> path;  // nothing if it is no row
  std::string_view fields;          // after the path's comma
};

RecordLine take_line(std::string_view& record) {
  const auto length = static_cast<std::size_t>(
      std::ranges::find_if(record, [](char c) { return c == '\r' || c == '\n'; }) - record.begin());
  RecordLine line{record.substr(0, record.find_first_not_of("\r\n", length)),
                  record.substr(0, length)};
  record.remove_prefix(line.whole.size());
  // Only the path can hold a comma.
  const std::size_t last = line.row.rfind(',');
  if (last == 0 || last == std::string_view::npos) return line;
  const std::size_t first = line.row.rfind(',', last - 1);
  if (first == std::string_view::npos) return line;
  std::string_view path = line.row.substr(0, first);
  const bool quoted = strip_prefix(path, "\"") && strip_suffix(path, "\"");
  line.path = quoted ? replace_all(path, "\"\"", "\"") : std::string(path);
  line.fields = line.row.substr(first + 1);
  return line;
}

}  // namespace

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
    const auto [whole, row, path, old] = take_line(record);
    const std::optional<std::string> fields =
        path ? revise(*path, trim(old.substr(old.find(',') + 1))) : std::nullopt;
    if (!fields) revised += whole;
    if (fields && !fields->empty()) {
      revised.append(row.substr(0, row.size() - old.size()))
          .append(*fields)
          .append(whole.substr(row.size()));
    }
  }
  return revised;
}

std::vector<RecordRow> read_record(std::string_view record) {
  std::vector<RecordRow> rows;
  while (!record.empty()) {
    const RecordLine line = take_line(record);
    if (!line.path) continue;
    const std::string_view fields = trim(line.fields);
    rows.push_back(
        {std::string(trim(*line.path)), std::string(fields.starts_with(',') ? "" : fields)});
  }
  return rows;
}

}  // namespace gpuship::archive
