#pragma once

#include <atomic>
#include <cstdint>

#include "base/growing_file.h"

namespace gpuship {

// A file that is still being written, as one view for other threads. Whoever reads past what has
// arrived waits for it, so a decoder that needs all of its input at once can start early. Past the
// end, and once it is given up, there are zeros. It is empty if the system has no room for it.
class ArrivingBytes {
 public:
  explicit ArrivingBytes(const GrowingFile& file);
  // No thread may be reading any more.
  ~ArrivingBytes();
  ArrivingBytes(const ArrivingBytes&) = delete;
  ArrivingBytes& operator=(const ArrivingBytes&) = delete;

  // Only for reading in place: a system call would fail on it.
  Bytes bytes() const;

  // These are for the writer's thread. A file that shrinks is given up.
  void on_size(std::uint64_t size);
  void finish();
  void give_up();
  // Then what was read from it may not be what the file has now.
  bool was_given_up() const { return was_given_up_; }

 private:
  void fill_with_zeros(std::uint64_t from);

  std::uint8_t* start_ = nullptr;
  std::atomic<std::uintptr_t>* slot_ = nullptr;
  std::uint64_t size_ = 0;
  std::uint64_t readable_ = 0;
  bool has_ended_ = false;
  bool was_given_up_ = false;
};

}  // namespace gpuship
