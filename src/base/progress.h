#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

namespace gpuship {

// What the scan is doing, written by its threads and read by whoever shows it.
class Progress {
 public:
  void start_file(const std::string& path) {
    ++files_;
    const std::scoped_lock lock(mutex_);
    path_ = path;
  }
  void add_decoded(std::uint64_t bytes) { decoded_bytes_ += bytes; }

  // For downloads.
  void expect(std::uint64_t bytes) { expected_bytes_ += bytes; }
  void add_downloaded(std::uint64_t bytes) { downloaded_bytes_ += bytes; }

  std::uint64_t expected_bytes() const { return expected_bytes_; }
  std::uint64_t downloaded_bytes() const { return downloaded_bytes_; }
  std::uint64_t files() const { return files_; }
  std::uint64_t decoded_bytes() const { return decoded_bytes_; }
  std::string path() const {
    const std::scoped_lock lock(mutex_);
    return path_;
  }

 private:
  std::atomic<std::uint64_t> files_{0};
  std::atomic<std::uint64_t> decoded_bytes_{0};
  std::atomic<std::uint64_t> expected_bytes_{0};
  std::atomic<std::uint64_t> downloaded_bytes_{0};
  mutable std::mutex mutex_;
  std::string path_;
};

}  // namespace gpuship
