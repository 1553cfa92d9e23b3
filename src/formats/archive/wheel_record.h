#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

// A Python distribution's RECORD is a CSV file of each installed file's path, hash and size.
namespace gpuship::archive {

bool is_record(std::string_view path);

struct RecordRow {
  std::string path;
  std::string hash_and_size;  // empty if it has no hash
};
std::vector<RecordRow> read_record(std::string_view record);

// "sha256=...,1234".
std::string hash_and_size(Bytes content);

// `revise` gets each row's path and size. It returns a new hash and size, an empty text to drop the
// row, or nothing to leave it as it is.
using Revise =
    std::function<std::optional<std::string>(const std::string& path, std::string_view size)>;
std::string revise_record(std::string_view record, const Revise& revise);

}  // namespace gpuship::archive
