#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file_status.h"
#include "base/platform.h"

// What each system does with names. For use inside base/ only. Where a call fails,
// last_system_error() has the cause.
namespace gpuship::file_system {

class Folder {
 public:
  struct Name {
    std::string text;
    std::optional<FileKind> kind;  // where the listing tells it
  };

  explicit Folder(const std::string& path);

  // Without "." and "..", and in no order.
  std::vector<Name>& names() { return names_; }
  // Why the listing is not whole; empty if it is.
  const std::string& error() const { return error_; }
  // Through a link too. On Linux it is faster than by the whole path.
  std::optional<FileStatus> status_of(const std::string& name) const;

 private:
  std::string path_;
  std::shared_ptr<void> stream_;
  std::vector<Name> names_;
  std::string error_;
};

// Whether the last call failed because its path leads nowhere.
bool found_nothing();

// Empty on failure.
std::string absolute_path(const std::string& path);
// Where letter case does not count, with the disk's own spelling of a path that is there.
std::string as_stored(const std::string& path);
std::string temporary_folder();
inline constexpr const char* kTemporaryVariable = kOnWindows ? "TMP" : "TMPDIR";
std::optional<std::string> read_link(const std::string& path);

bool make_folder(const std::string& path, bool is_private);
bool make_link(const std::string& path, const std::string& target);
bool make_hard_link(const std::string& path, const std::string& file);
// Anything but a folder, with its owner, mode, attributes and times.
bool copy(const std::string& original, const std::string& place);

// In one step. It replaces a file, or an empty folder.
bool rename(const std::string& from, const std::string& to);
// Not every file system can.
bool exchange(const std::string& one, const std::string& other);
bool remove_file(const std::string& path);
bool remove_empty_folder(const std::string& path);
// It follows no link, and succeeds if nothing is there.
bool remove_tree(const std::string& path);

}  // namespace gpuship::file_system
