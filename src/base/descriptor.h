#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "base/file_status.h"

namespace gpuship {

// Owns a file descriptor, or on Windows a handle. For use inside base/ only. Where a call fails,
// last_system_error() has the cause.
class Descriptor {
 public:
  enum class Mode : std::uint8_t {
    read,            // returns at once for a pipe
    write,           // to what is there; it waits a while for a pipe's reader
    create,          // a new file
    create_program,  // the same, and executable
    append,          // to a file that is made if need be, through no link
    hold,            // a folder, for hold()
    claim,           // a file or folder, if nobody holds it
    scratch,         // in the folder that is named: a private file that goes when it is closed
    unnamed,         // the same, for give_name(); not every file system has these
  };

  Descriptor() = default;
  explicit Descriptor(std::intptr_t number) : number_(number) {}
  Descriptor(const std::string& path, Mode mode);
  ~Descriptor();
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, kNone)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  static Descriptor standard_input();
  static Descriptor standard_output();
  static Descriptor standard_error();

  bool valid() const { return number_ != kNone; }
  std::intptr_t number() const { return number_; }
  std::optional<FileStatus> status() const;

  // Fills `room` unless the file ends first, and returns the count.
  std::optional<std::size_t> read(MutableBytes room) const;
  // A FIFO reads as ended until its writer opens it, so this gives that a while.
  void await_writer() const;
  bool write(Bytes bytes) const;
  bool append(Bytes bytes) const;
  // Moves past zeros, which then take no room on most disks.
  bool skip(std::uint64_t length) const;
  bool resize(std::uint64_t size) const;
  // Makes sure that the disk has the room.
  bool reserve(std::uint64_t size) const;
  bool sync() const;
  // It outlives the descriptor. Null on failure.
  std::shared_ptr<void> map(std::uint64_t size, bool writable) const;

  // Marks it as in use until it is closed, and waits for any other holder of a file.
  bool hold() const;
  // For an unnamed file: a path that opens it, and a real one.
  std::string stand_in_name() const;
  bool give_name(const std::string& path) const;

 private:
  static constexpr std::intptr_t kNone = -1;

  std::intptr_t number_ = kNone;
};

// Zeros, from the system and not from the heap. Null on failure.
std::shared_ptr<void> map_memory(std::uint64_t size);

std::string last_system_error();

}  // namespace gpuship
