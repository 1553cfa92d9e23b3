#include "base/new_file.h"

#include "base/attributes.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/files.h"
#include "base/temporary_name.h"

namespace gpuship {

NewFile::NewFile(std::string path, const Splice& content)
    : path_(std::move(path)), temporary_(temporary_beside(path_)) {
  file_ = Descriptor(parent_of(temporary_), Descriptor::Mode::unnamed);
  if (!file_.valid()) file_ = Descriptor(temporary_, Descriptor::Mode::create);
  if (!file_.valid()) fail();
  file_.hold();
  write(content);
}

NewFile::~NewFile() {
  file_system::remove_file(temporary_);
}

void NewFile::write(const Splice& content) const {
  constexpr std::uint64_t kLarge = 64 * kKiB;
  std::string small;
  const auto flush = [&] {
    if (!file_.write(Bytes(small))) fail();
    small.clear();
  };
  content.for_each([&](Bytes bytes, std::uint64_t length) {
    if (length < kLarge) {
      bytes.empty() ? small.append(length, '\0') : small.append(bytes.text());
      if (small.size() >= kMiB) flush();
      return;
    }
    flush();
    if (!(bytes.empty() ? file_.skip(length) : file_.write(bytes))) fail();
  });
  flush();
  if (!file_.resize(content.size())) fail();
}

std::string NewFile::current_name() const {
  return !file_.valid() || exists(temporary_) ? temporary_ : file_.stand_in_name();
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
  if (current_name() != temporary_ && !file_.give_name(temporary_)) fail();
}

void NewFile::set_aside(bool durable) {
  if (durable && !file_.sync()) fail();
  give_temporary_name();
  file_ = Descriptor();
}

void NewFile::commit(bool durable) {
  if (durable && file_.valid() && !file_.sync()) fail();
  give_temporary_name();
  if (!file_system::rename(temporary_, path_)) fail();
}

void NewFile::fail() const {
  const std::string cause = last_system_error();
  file_system::remove_file(temporary_);
  throw CommandError("cannot write {}: {}", path_, cause);
}

void replace_with_hard_link(const std::string& path, const std::string& file) {
  const std::string temporary = temporary_beside(path);
  if (file_system::make_hard_link(temporary, file) && file_system::rename(temporary, path)) return;
  const std::string cause = last_system_error();
  file_system::remove_file(temporary);
  throw CommandError("cannot write {}: {}", path, cause);
}

void remove_empty_folder(const std::string& path) {
  file_system::remove_empty_folder(path);
}

void remove_file(const std::string& path) {
  if (!file_system::remove_file(path))
    throw CommandError("cannot remove {}: {}", path, last_system_error());
}

}  // namespace gpuship
