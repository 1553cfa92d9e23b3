#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/files.h"

namespace gpuship {

// A copy of a folder that appears under its name only when it is whole. It keeps owners, modes,
// attributes, times and links of both kinds. All of it throws CommandError.
class NewFolder {
 public:
  // Nothing must be at `path`, or an empty folder.
  NewFolder(std::string path, std::string original);
  ~NewFolder();
  NewFolder(const NewFolder&) = delete;
  NewFolder& operator=(const NewFolder&) = delete;

  const std::string& scratch() const { return temporary_; }
  // Where a path below the original goes.
  std::string place_of(const std::string& original) const;
  // A folder comes without its content.
  void copy(const std::string& original);
  void commit();

 private:
  std::string path_;
  std::string original_;
  std::string temporary_;
  Descriptor held_;
  std::vector<std::string> folders_;
  std::map<FileIdentity, std::string> copied_;
};

}  // namespace gpuship
