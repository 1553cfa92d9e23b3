#pragma once

#include <string>

#include "base/descriptor.h"

namespace gpuship {

// A file that is only added to, and that outlives a kill. One process holds it at a time: the
// constructor waits for any other. Throws CommandError.
class GrowingFile {
 public:
  // Makes folders as needed.
  explicit GrowingFile(std::string path);

  const std::string& path() const { return path_; }
  const Descriptor& descriptor() const { return file_; }
  std::uint64_t size() const;
  // On failure, last_system_error() has the cause.
  bool append(Bytes bytes) const;
  void clear() const;
  void remove() const noexcept;
  void rename_to(const std::string& path) const;

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  Descriptor file_;
};

}  // namespace gpuship
