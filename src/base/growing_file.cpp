#include "base/growing_file.h"

#include "base/error.h"
#include "base/file_system.h"
#include "base/files.h"
#include "base/tree.h"

namespace gpuship {

GrowingFile::GrowingFile(std::string path) : path_(std::move(path)) {
  make_parents(path_);
  // Whoever held it may have renamed it meanwhile.
  for (bool held = false; !held;) {
    file_ = Descriptor(path_, Descriptor::Mode::append);
    const auto own = file_.valid() && file_.hold() ? file_.status() : std::nullopt;
    if (!own) fail();
    const auto named = status_of(path_);
    held = named && named->identity == own->identity;
  }
}

std::uint64_t GrowingFile::size() const {
  return status_of(path_).value_or(FileStatus()).bytes;
}

bool GrowingFile::append(Bytes bytes) const {
  return file_.append(bytes);
}

void GrowingFile::remove() const noexcept {
  file_system::remove_file(path_);
}

void GrowingFile::clear() const {
  if (!file_.resize(0)) fail();
}

void GrowingFile::rename_to(const std::string& path) const {
  if (!file_system::rename(path_, path)) fail();
}

void GrowingFile::fail() const {
  throw CommandError("cannot write {}: {}", path_, last_system_error());
}

}  // namespace gpuship
