#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/buffer.h"

namespace gpuship {

// Bytes to be written, as pieces of other buffers, so that a large file is edited without a copy.
class Splice {
 public:
  Splice() = default;
  explicit Splice(const Buffer& buffer) { add(buffer); }
  // The bytes must outlive it.
  explicit Splice(Bytes bytes) { add(bytes); }

  template <typename Value>
  static Splice of(const Value& value) {
    Splice splice;
    splice.add_copy(Bytes(&value, sizeof(value)).text());
    return splice;
  }

  static Splice zeros(std::uint64_t count) {
    Splice splice;
    splice.add_zeros(count);
    return splice;
  }

  std::uint64_t size() const { return size_; }

  void add(const Buffer& buffer);
  void add(Bytes bytes) { add(Buffer(bytes)); }
  void add(const Splice& other);
  void add_copy(std::string_view text) { add(Buffer::holding(std::string(text))); }
  void add_zeros(std::uint64_t count);
  void pad_to(std::uint64_t alignment) { add_zeros(round_up(size_, alignment) - size_); }

  // Throws InputError if that is not all inside.
  Splice slice(std::uint64_t offset, std::uint64_t length) const;
  // With each patch written over the bytes at its offset. Throws InputError if two overlap.
  Splice patched(const std::map<std::uint64_t, Splice>& patches) const;

  // A run of zeros comes as empty bytes and its length.
  void for_each(const std::function<void(Bytes, std::uint64_t length)>& visit) const;
  Buffer joined(Workspace& workspace) const;
  // For a small one.
  std::string text() const;
  bool equals(Bytes other) const;

 private:
  struct Piece {
    std::uint64_t start = 0;
    std::uint64_t length = 0;
    Buffer buffer;
  };

  std::vector<Piece> pieces_;
  std::uint64_t size_ = 0;
};

}  // namespace gpuship
