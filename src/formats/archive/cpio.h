#pragma once

#include <vector>

#include "base/limits.h"
#include "formats/archive/member.h"

namespace gpuship::archive {

bool is_cpio(Bytes head);

// The payload of an RPM. libarchive could read it, but first allocates whatever length a header
// claims for a name or a link, up to 4 GiB.
class CpioReader final : public MemberReader {
 public:
  CpioReader(ByteSource source, Budget& budget);

  std::optional<Member> next() override;
  std::size_t read(MutableBytes out) override;

 private:
  void fill(MutableBytes out);
  std::string take(std::uint64_t size);
  void skip(std::uint64_t size);
  std::string place() const;

  ByteSource source_;
  Budget& budget_;
  std::vector<std::uint8_t> discarded_;
  std::uint64_t data_left_ = 0;
  std::uint64_t padding_ = 0;
  std::string last_name_;
};

}  // namespace gpuship::archive
