#include "base/growing_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/tree.h"

namespace gpuship {

GrowingFile::GrowingFile(std::string path) : path_(std::move(path)) {
  make_parents(path_);
  // Whoever held it may have renamed it meanwhile.
  for (bool held = false; !held;) {
    file_ = std::make_unique<Descriptor>(
        open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666));
    struct stat status = {};
    if (!file_->valid() || flock(file_->number(), LOCK_EX) != 0 ||
        fstat(file_->number(), &status) != 0)
      fail();
    const auto named = status_of(path_);
    held = named && named->identity.second == status.st_ino;
  }
}

std::uint64_t GrowingFile::size() const {
  return status_of(path_).value_or(FileStatus()).bytes;
}

bool GrowingFile::append(Bytes bytes) const {
  return write_all(file_->number(), bytes);
}

void GrowingFile::remove() const noexcept {
  unlink(path_.c_str());
}

void GrowingFile::clear() const {
  if (ftruncate(file_->number(), 0) != 0) fail();
}

void GrowingFile::rename_to(const std::string& path) const {
  if (rename(path_.c_str(), path.c_str()) != 0) fail();
}

void GrowingFile::fail() const {
  throw CommandError("cannot write {}: {}", path_, last_system_error());
}

}  // namespace gpuship
