#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/buffer.h"
#include "slim/report.h"

namespace gpuship::slim {

// Finds the files that can become hard links to an earlier one. It reads only those of equal size.
class Duplicates {
 public:
  using Read = std::function<Buffer()>;

  // The number of the first file with the same bytes that `fits`, if there is one.
  std::optional<std::size_t> add(std::size_t number, std::uint64_t size, Read read,
                                 const std::function<bool(std::size_t)>& fits);

 private:
  std::multimap<std::uint64_t, std::pair<std::size_t, Read>> by_size_;
};

// In the file's own change, which is made if there is none.
void note_link(const std::string& path, std::uint64_t bytes, const std::string& first,
               std::vector<FileChange>& changes);

}  // namespace gpuship::slim
