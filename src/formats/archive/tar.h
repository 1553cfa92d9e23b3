#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "formats/archive/member.h"

struct archive;

namespace gpuship::archive {

// Reads a tar stream through libarchive. We decompress it
// ourselves: libarchive's gzip filter ignores the checksum, and its filters cannot be held to a
// budget.
class TarReader final : public MemberReader {
 public:
  // `checked_source` says that the source has its own proof of being whole, as gzip has. The tar
  // may then stop right after its last member's data, as the layers that umoci writes do.
  TarReader(ByteSource source, Budget& budget, bool checked_source);

  std::optional<Member> next() override;
  std::size_t read(MutableBytes out) override;

  // Where the member before the current one ended, with its padding, and where reading stands.
  std::uint64_t members_end() const { return members_end_; }
  std::uint64_t position() const;

 private:
  std::int64_t refill(const void** block) noexcept;
  void finish();
  [[noreturn]] void fail() const;

  ByteSource source_;
  Budget& budget_;
  bool checked_source_;
  std::vector<std::uint8_t> block_;
  std::uint64_t delivered_ = 0;
  std::uint64_t members_end_ = 0;
  bool in_header_ = false;
  std::exception_ptr source_error_;  // must not be thrown through libarchive's C frames
  std::string last_name_;
  std::unique_ptr<::archive, int (*)(::archive*)> archive_;
};

}  // namespace gpuship::archive
