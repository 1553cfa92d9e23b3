#pragma once

#include <condition_variable>
#include <cstdint>
#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "base/growing_file.h"
#include "formats/archive/zip.h"

namespace gpuship::archive {

// Inflates the large members of a zip while the file is still growing, since that takes about as
// long as a fast download. It goes by the local headers, so a result counts only if it has the size
// and the CRC that the central directory gives.
class ZipLookahead {
 public:
  ZipLookahead(const GrowingFile& file, const Limits& limits);
  ~ZipLookahead();
  ZipLookahead(const ZipLookahead&) = delete;
  ZipLookahead& operator=(const ZipLookahead&) = delete;

  // A file that shrinks has begun anew, and is given up.
  void on_size(std::uint64_t size);
  // No more will come.
  void finish();

  // After finish(), for a member of the file itself. It waits for one that is under way. Nothing if
  // the member has to be unpacked in the usual way.
  std::optional<Buffer> take(const ZipMember& member, const Work& work);

 private:
  struct Inflated {
    Buffer content;
    std::uint64_t stored_bytes = 0;
    std::uint32_t crc32 = 0;
  };

  void walk();
  Inflated inflate(std::uint64_t start, std::uint64_t stored_bytes, std::uint64_t size);
  // Waits for the bytes. Throws InputError if they will never be there.
  void read(std::uint64_t offset, MutableBytes out);
  bool has_arrived(std::uint64_t end);

  const GrowingFile& file_;
  Limits limits_;
  std::mutex mutex_;
  std::condition_variable grown_;
  std::uint64_t size_ = 0;
  bool is_finished_ = false;
  bool is_given_up_ = false;
  std::map<std::uint64_t, std::future<Inflated>> members_;  // by the offset of their data
  std::future<void> walker_;
};

}  // namespace gpuship::archive
