#pragma once

#include <memory>
#include <optional>

#include "base/limits.h"
#include "formats/archive/member.h"

struct archive;

namespace gpuship::archive {

// The archive in a .7z file, or after the program of a self-extracting one.
std::optional<Bytes> find_seven_zip(Bytes file);

// Through libarchive.
class SevenZipReader final : public MemberReader {
 public:
  SevenZipReader(Bytes archive, Budget& budget);

  std::optional<Member> next() override;
  std::size_t read(MutableBytes out) override;

 private:
  [[noreturn]] void fail() const;

  Budget& budget_;
  std::unique_ptr<::archive, int (*)(::archive*)> archive_;
};

}  // namespace gpuship::archive
