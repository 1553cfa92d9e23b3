#include "base/file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/attributes.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "base/linux/status.h"
#include "base/process.h"

namespace gpuship {
namespace {

namespace fs = std::filesystem;

FileKind kind_of(mode_t mode) {
  switch (mode & S_IFMT) {
    case S_IFREG:
      return FileKind::file;
    case S_IFDIR:
      return FileKind::folder;
    case S_IFLNK:
      return FileKind::link;
    case S_IFIFO:
      return FileKind::pipe;
    case S_IFSOCK:
      return FileKind::socket;
    case S_IFCHR:
      return FileKind::device;
    default:
      return FileKind::disk;
  }
}

bool succeeded(const std::error_code& error) {
  errno = error.value();
  return !error;
}

}  // namespace

std::optional<FileStatus> status_at(int descriptor, const char* name, int flags) {
  struct stat status{};
  if (fstatat(descriptor, name, &status, flags) != 0) return std::nullopt;
  constexpr std::uint64_t kNanoseconds = 1'000'000'000;
  return FileStatus{
      {status.st_dev, status.st_ino},
      static_cast<std::uint64_t>(status.st_size),
      status.st_nlink,
      static_cast<std::int64_t>((static_cast<std::uint64_t>(status.st_mtim.tv_sec) * kNanoseconds) +
                                status.st_mtim.tv_nsec),
      kind_of(status.st_mode)};
}

std::optional<FileStatus> status_of(const std::string& path) {
  return status_at(AT_FDCWD, path.c_str(), 0);
}

std::optional<FileStatus> own_status_of(const std::string& path) {
  return status_at(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW);
}

std::string real_path(const std::string& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

void touch_file(const std::string& path) {
  utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

namespace file_system {

Folder::Folder(const std::string& path) : path_(path) {
  DIR* stream = opendir(path.c_str());
  if (stream != nullptr) stream_.reset(stream, closedir);
  while (stream != nullptr) {
    errno = 0;
    const dirent* next = readdir(stream);  // NOLINT(concurrency-mt-unsafe): its own stream
    if (next == nullptr) break;
    const std::string_view name = next->d_name;
    if (name == "." || name == "..") continue;
    names_.push_back({std::string(name)});
    if (next->d_type != DT_UNKNOWN) names_.back().kind = kind_of(DTTOIF(next->d_type));
  }
  if (errno != 0) error_ = last_system_error();
}

std::optional<FileStatus> Folder::status_of(const std::string& name) const {
  return status_at(dirfd(static_cast<DIR*>(stream_.get())), name.c_str(), 0);
}

bool found_nothing() {
  return errno == ENOENT || errno == ELOOP || errno == ENOTDIR;
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::absolute(path, error);
  return succeeded(error) ? whole : "";
}

std::string as_stored(const std::string& path) {
  return path;
}

std::string temporary_folder() {
  return environment_variable(kTemporaryVariable).value_or("/tmp");
}

std::optional<std::string> read_link(const std::string& path) {
  std::error_code error;
  const fs::path target = fs::read_symlink(path, error);
  return error ? std::nullopt : std::optional<std::string>(target);
}

bool make_folder(const std::string& path, bool is_private) {
  return mkdir(path.c_str(), is_private ? S_IRWXU : ACCESSPERMS) == 0;
}

bool make_link(const std::string& path, const std::string& target) {
  return symlink(target.c_str(), path.c_str()) == 0;
}

bool make_hard_link(const std::string& path, const std::string& file) {
  return link(file.c_str(), path.c_str()) == 0;
}

bool copy(const std::string& original, const std::string& place) {
  struct stat status{};
  if (lstat(original.c_str(), &status) != 0) return false;
  std::error_code error;
  if (S_ISLNK(status.st_mode)) {
    fs::copy_symlink(original, place, error);
    // Only root can give a link away, and its owner grants nothing.
    [[maybe_unused]] const int refused = lchown(place.c_str(), status.st_uid, status.st_gid);
    return succeeded(error);
  }
  if (S_ISREG(status.st_mode)) {
    fs::copy_file(original, place, error);
  } else if (mknod(place.c_str(), status.st_mode, status.st_rdev) != 0) {
    return false;
  }
  if (!succeeded(error) || chmod(place.c_str(), S_IRUSR | S_IWUSR) != 0) return false;
  pass_on_attributes(original, place);
  pass_on_times(original, place);
  return true;
}

bool rename(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

bool exchange(const std::string& one, const std::string& other) {
  return renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) == 0;
}

bool remove_file(const std::string& path) {
  return unlink(path.c_str()) == 0;
}

bool remove_empty_folder(const std::string& path) {
  return rmdir(path.c_str()) == 0;
}

bool remove_tree(const std::string& path) {
  std::error_code error;
  fs::remove_all(path, error);
  return succeeded(error);
}

}  // namespace file_system
}  // namespace gpuship
