#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/buffer.h"

namespace gpuship::archive {

struct Member {
  enum class Type : std::uint8_t { file, folder, hard_link, other };

  std::string name;
  Type type = Type::file;
  std::string link;  // what a link of either kind in a tar leads to
  std::uint64_t size = 0;
  bool sparse = false;
  bool executable = false;
  std::string scanned_as;  // for the caller: the path that it gave the file
};

// An archive that can only be read from its start, one member after another.
class MemberReader {
 public:
  MemberReader() = default;
  MemberReader(const MemberReader&) = delete;
  MemberReader& operator=(const MemberReader&) = delete;
  virtual ~MemberReader() = default;

  // At the end the rest of the source is read, so that its checksum is verified.
  virtual std::optional<Member> next() = 0;
  // The current member's data, as a ByteSource.
  virtual std::size_t read(MutableBytes out) = 0;
};

}  // namespace gpuship::archive
