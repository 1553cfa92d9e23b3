#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/platform.h"
#include "base/splice.h"
#include "source/client.h"

namespace gpuship::source {

inline constexpr std::string_view kUsualCache =
    kOnWindows ? R"(%LOCALAPPDATA%\gpuship\cache)" : "~/.cache/gpuship";

// The one that was named, or else gpuship/ in XDG_CACHE_HOME, or the usual. Throws CommandError.
std::string cache_folder(const std::optional<std::string>& named);

// What was learnt from servers, each entry under a key. An entry appears whole or not at all, so
// any number of runs may share the folder.
class Cache {
 public:
  Cache(const std::optional<std::string>& folder, std::uint64_t most_bytes, Notice say);
  // Removes what was used longest ago, until the rest is within the bound.
  ~Cache();
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;

  bool has(std::string_view key) const;
  // One that is damaged is not there.
  std::optional<Buffer> find(std::string_view key) const;
  // A failure costs only a later download, and so is only said.
  void keep(std::string_view key, const Splice& content) const;

  // For a download, until it has been read.
  std::string path_of_part(std::string_view key) const;

 private:
  std::string path_of(std::string_view key) const;
  void before_writing() const;

  std::string folder_;
  bool is_default_;
  std::uint64_t most_bytes_;
  Notice say_;
  mutable std::atomic<bool> has_grown_ = false;
  mutable std::atomic<bool> has_complained_ = false;
};

}  // namespace gpuship::source
