#pragma once

#include <string_view>
#include <vector>

namespace gpuship {

struct DataFile {
  std::string_view name;
  std::string_view text;
};

// The files of data/, embedded by cmake/embed_data.cmake.
std::vector<DataFile> data_files();

inline std::string_view data_file(std::string_view name) {
  for (const DataFile& file : data_files()) {
    if (file.name == name) return file.text;
  }
  return {};
}

}  // namespace gpuship
