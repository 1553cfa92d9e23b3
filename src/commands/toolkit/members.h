#pragma once

#include <functional>

#include "formats/archive/member.h"

// The members of each kind of file that a toolkit comes in.
namespace gpuship::toolkit {

enum class Packaging : std::uint8_t { archive, deb, installer };
using Member = archive::Member;

// All of it throws InputError, or BudgetError.
class Package {
 public:
  Package(const std::string& path, const Limits& limits);

  Packaging packaging() const { return packaging_; }
  // Of a .deb: "amd64", "arm64" or "all".
  std::string architecture() const;
  // The source has the member's data, and need not be read.
  using Visit = std::function<void(const Member&, const ByteSource&)>;
  void for_each(const Visit& visit) const;

 private:
  Bytes part_of_deb(std::string_view name) const;
  void visit_tar(Bytes tar, const Visit& visit) const;
  void visit_zip(const Visit& visit) const;

  Buffer file_;
  Limits limits_;
  Packaging packaging_ = Packaging::archive;
};

}  // namespace gpuship::toolkit
