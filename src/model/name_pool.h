#pragma once

#include <array>
#include <memory_resource>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_set>

namespace gpuship {

// Keeps each kernel name once: a name runs to kilobytes and recurs for every target.
class NamePool {
 public:
  // The result lives as long as the pool. Safe to call from several threads.
  std::string_view keep(std::string_view name) {
    Shard& shard = shards_.at(name.size() % shards_.size());
    const std::scoped_lock lock(shard.mutex);
    const auto known = shard.names.find(name);
    return known != shard.names.end() ? *known : *shard.names.emplace(name).first;
  }

 private:
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view name) const {
      return std::hash<std::string_view>()(name);
    }
  };

  struct Shard {
    std::mutex mutex;
    std::pmr::monotonic_buffer_resource arena;
    std::pmr::unordered_set<std::pmr::string, Hash, std::equal_to<>> names{&arena};
  };

  std::array<Shard, 31> shards_;
};

}  // namespace gpuship
