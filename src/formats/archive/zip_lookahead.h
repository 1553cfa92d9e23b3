#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <map>
#include <optional>

#include "base/arriving_bytes.h"
#include "formats/archive/zip.h"

namespace gpuship::archive {

// Unpacks the large libraries of a zip while the file is still arriving, since that takes about as
// long as a fast download. It goes by the local headers, so a result counts only if the central
// directory says the same of that member.
class ZipLookahead {
 public:
  ZipLookahead(const GrowingFile& file, const Limits& limits, ThreadPool& pool,
               Workspace& workspace);
  ~ZipLookahead();
  ZipLookahead(const ZipLookahead&) = delete;
  ZipLookahead& operator=(const ZipLookahead&) = delete;

  void on_size(std::uint64_t size, std::uint64_t expected) {
    expected_ = expected;
    file_.on_size(size);
  }
  // No more will come.
  void finish();

  // After finish(), for a member of the file itself. It waits for one that is under way. Nothing if
  // the member has to be unpacked in the usual way.
  std::optional<Buffer> take(const ZipMember& member, const Work& work);

 private:
  void walk();
  Buffer unpack(const ZipMember& member);

  Limits limits_;
  ThreadPool& pool_;
  Workspace& workspace_;
  ArrivingBytes file_;
  std::atomic<std::uint64_t> expected_ = 0;
  std::map<std::uint64_t, std::pair<ZipMember, std::future<Buffer>>> members_;  // by offset
  std::future<void> walker_;
};

}  // namespace gpuship::archive
