#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/limits.h"

namespace gpuship {

// Bytes with an owner: a mapped file, or memory from a Workspace. Copies share the bytes.
class Buffer {
 public:
  Buffer() = default;
  // A view of bytes that outlive the buffer.
  explicit Buffer(Bytes bytes) : bytes_(bytes) {}
  Buffer(Bytes bytes, std::shared_ptr<void> owner) : bytes_(bytes), owner_(std::move(owner)) {}

  static Buffer holding(std::string text) {
    const auto kept = std::make_shared<std::string>(std::move(text));
    return {Bytes(*kept), kept};
  }

  Bytes bytes() const { return bytes_; }
  Buffer part(Bytes bytes) const { return {bytes, owner_}; }

 private:
  Bytes bytes_;
  std::shared_ptr<void> owner_;
};

// Throws InputError unless `path` is a regular file that can be read.
Buffer map_file(const std::string& path);

// Keeps many results out of memory until they are all there. Safe to use from several threads.
class Spool {
 public:
  // The result is a copy, which may outlive the spool.
  Buffer keep(Bytes bytes);

 private:
  std::mutex mutex_;
  std::shared_ptr<void> block_;
  MutableBytes room_;
};

// Fills its argument as far as it can and returns the count; less than all means the end.
using ByteSource = std::function<std::size_t(MutableBytes)>;

// Room for decoded data. It stays within a fixed amount of memory at any number of threads: what
// does not fit goes to an unlinked temporary file, so that no thread ever waits for room.
// It must outlive its buffers.
class Workspace {
 public:
  explicit Workspace(std::uint64_t memory_bytes = 512 * kMiB) : memory_bytes_(memory_bytes) {}

  Buffer fill(std::uint64_t size, const std::function<void(MutableBytes)>& write);
  // Everything that `source` gives, which is `size` bytes if the input is sound.
  Buffer collect(std::uint64_t size, const ByteSource& source);
  // The same where no size is declared.
  static Buffer spool(const ByteSource& source);

 private:
  struct Block {
    std::shared_ptr<void> memory;
    std::uint64_t capacity = 0;
  };

  std::shared_ptr<void> borrow(std::uint64_t size);
  Block take_block(std::uint64_t size);

  std::uint64_t memory_bytes_;
  std::mutex mutex_;
  std::uint64_t held_bytes_ = 0;
  // Kept because faulting in fresh pages costs as much as decoding into them.
  std::vector<Block> idle_;
};

}  // namespace gpuship
