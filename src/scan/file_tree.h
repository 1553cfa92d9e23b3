#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/archive/member.h"

namespace gpuship::scan {

// The file system that unpacking some archives, one over the other, would give.
class FileTree {
 public:
  struct Entry {
    std::string origin;  // the path that the scan gave its bytes; empty for a symbolic link
    std::string link;
  };

  // As a layer of a container image, with its whiteouts.
  void apply(const std::vector<archive::Member>& members);

  // By path from the root, without the folders.
  const std::map<std::string, Entry>& entries() const { return entries_; }
  // Where a path leads through all links, if a file or a folder with files is there.
  std::optional<std::string> resolve(const std::string& path) const;

 private:
  void remove_below(const std::string& folder);
  void apply_whiteouts(const std::vector<archive::Member>& members);

  std::map<std::string, Entry> entries_;
};

// A member's name as a path from the root.
std::string rooted(const std::string& name);

}  // namespace gpuship::scan
