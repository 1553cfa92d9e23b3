#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace gpuship {

// A device is a terminal or the like of /dev/null.
enum class FileKind : std::uint8_t { file, folder, link, pipe, socket, device, disk };

using FileIdentity = std::pair<std::uint64_t, std::uint64_t>;  // the same for all its names

struct FileStatus {
  FileIdentity identity;
  std::uint64_t bytes = 0;
  std::uint64_t names = 0;
  std::int64_t modified = 0;  // in nanoseconds since 1970
  FileKind kind = FileKind::file;
};

// Of what a link leads to.
std::optional<FileStatus> status_of(const std::string& path);
// Of the link itself.
std::optional<FileStatus> own_status_of(const std::string& path);

}  // namespace gpuship
