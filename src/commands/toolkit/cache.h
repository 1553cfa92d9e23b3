#pragma once

#include "commands/toolkit/mirror.h"
#include "commands/toolkit/recipe.h"

namespace gpuship::toolkit {

// Archives under their SHA-256. Several processes may share it.
class Cache {
 public:
  // The default is that of source::cache_folder. Throws CommandError.
  explicit Cache(const std::optional<std::string>& folder);

  std::string path_of(const Archive& archive) const;
  // By its size alone.
  bool seems_to_have(const Archive& archive) const;
  // Leaves a verified copy at path_of(), and says whether it had to be fetched. Throws
  // CommandError.
  bool provide(const Archive& archive, const Mirror& mirror, Progress& progress) const;

 private:
  std::string folder_;
};

// Throws CommandError.
std::string sha256_of(const std::string& path);

}  // namespace gpuship::toolkit
