#include "base/new_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/attributes.h"
#include "base/error.h"
#include "base/files.h"
#include "base/temporary_name.h"

namespace gpuship {
namespace {

namespace fs = std::filesystem;

std::string name_in_proc(const Descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.number());
}

}  // namespace

NewFile::NewFile(std::string path, const Splice& content)
    : path_(std::move(path)), temporary_(temporary_beside(path_)) {
  constexpr mode_t kMode = 0666;
  file_ = std::make_unique<Descriptor>(
      open(fs::path(temporary_).parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kMode));
  if (!file_->valid() || access(name_in_proc(*file_).c_str(), F_OK) != 0) {
    file_ = std::make_unique<Descriptor>(
        open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, kMode));
  }
  if (!file_->valid()) fail();
  hold_temporary(*file_);
  write(content);
}

NewFile::~NewFile() {
  unlink(temporary_.c_str());
}

void NewFile::write(const Splice& content) const {
  constexpr std::uint64_t kLarge = 64 * kKiB;
  std::string small;
  const auto flush = [&] {
    if (!write_all(file_->number(), Bytes(small))) fail();
    small.clear();
  };
  content.for_each([&](Bytes bytes, std::uint64_t length) {
    if (length < kLarge) {
      bytes.empty() ? small.append(length, '\0') : small.append(bytes.text());
      if (small.size() >= kMiB) flush();
      return;
    }
    flush();
    // Skipped zeros take no room on the disk.
    if (bytes.empty() ? lseek(file_->number(), static_cast<off_t>(length), SEEK_CUR) < 0
                      : !write_all(file_->number(), bytes))
      fail();
  });
  flush();
  if (ftruncate(file_->number(), static_cast<off_t>(content.size())) != 0) fail();
}

std::string NewFile::current_name() const {
  return !file_ || access(temporary_.c_str(), F_OK) == 0 ? temporary_ : name_in_proc(*file_);
}

Buffer NewFile::read_back() const {
  return map_file(current_name());
}

void NewFile::take_attributes_of(const std::string& other) const {
  const std::string lost = pass_on_attributes(other, current_name());
  if (!lost.empty() && real_path(other) == real_path(path_))
    throw CommandError("cannot replace {}: it would lose its attribute {}", path_, lost);
}

void NewFile::take_times_of(const std::string& other) const {
  pass_on_times(other, current_name());
}

void NewFile::give_temporary_name() const {
  const std::string name = current_name();
  if (name != temporary_ &&
      linkat(AT_FDCWD, name.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
    fail();
}

void NewFile::set_aside(bool durable) {
  if (durable && fsync(file_->number()) != 0) fail();
  give_temporary_name();
  file_.reset();
}

void NewFile::commit(bool durable) {
  if (durable && file_ && fsync(file_->number()) != 0) fail();
  give_temporary_name();
  if (rename(temporary_.c_str(), path_.c_str()) != 0) fail();
}

void NewFile::fail() const {
  const std::string cause = last_system_error();
  unlink(temporary_.c_str());
  throw CommandError("cannot write {}: {}", path_, cause);
}

void replace_with_hard_link(const std::string& path, const std::string& file) {
  const std::string temporary = temporary_beside(path);
  if (link(file.c_str(), temporary.c_str()) == 0 && rename(temporary.c_str(), path.c_str()) == 0)
    return;
  const std::string cause = last_system_error();
  unlink(temporary.c_str());
  throw CommandError("cannot write {}: {}", path, cause);
}

void remove_empty_folder(const std::string& path) {
  rmdir(path.c_str());
}

void remove_file(const std::string& path) {
  if (unlink(path.c_str()) != 0)
    throw CommandError("cannot remove {}: {}", path, last_system_error());
}

}  // namespace gpuship
