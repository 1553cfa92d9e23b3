#pragma once

#include <string>

#include "base/buffer.h"
#include "base/descriptor.h"
#include "base/splice.h"

namespace gpuship {

// A file that appears under its name only when it is whole. Until then it has no name, where the
// file system allows that, so that a kill leaves nothing behind. All of it throws CommandError.
class NewFile {
 public:
  // Makes folders as needed.
  NewFile(std::string path, const Splice& content);
  ~NewFile();
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;

  Buffer read_back() const;
  // Both do nothing if `other` is not there. The first refuses to lose an attribute of the file
  // that is to be replaced.
  void take_attributes_of(const std::string& other) const;
  void take_times_of(const std::string& other) const;
  // Closes it under a hidden name, so that any number can wait their turn.
  void set_aside(bool durable);
  // Replaces the name, and so never writes through a link. With `durable`, it waits for the disk.
  void commit(bool durable = false);

 private:
  void write(const Splice& content) const;
  std::string current_name() const;
  void give_temporary_name() const;
  [[noreturn]] void fail() const;

  std::string path_;
  std::string temporary_;
  Descriptor file_;
};

// Makes `path` another name of `file`, in one step.
void replace_with_hard_link(const std::string& path, const std::string& file);

void remove_file(const std::string& path);
// Does nothing if something is in it.
void remove_empty_folder(const std::string& path);

}  // namespace gpuship
