#pragma once

#include <set>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "commands/abi/header.h"
#include "commands/abi/library.h"

namespace gpuship::abi {

// Finds a header's names in a library. Both may have thousands, and both must outlive it.
class Index {
 public:
  using Described = std::pair<const Member*, const Enum*>;

  Index(const Header& header, const std::vector<Member>& members);

  // The library's enums that share the last part of a name with `type`, in the members' order.
  std::set<Described> enums_like(const Enum& type) const;
  // The functions whose symbol is `name`, or has it among its mangled names. `name` is the last
  // part of the name of one of the header's enums or functions.
  std::vector<Function> functions_naming(std::string_view name) const;
  bool is_header_enum(std::string_view qualified) const {
    return header_enums_.contains(qualified);
  }

 private:
  using Offered = std::pair<const Member*, const std::string*>;

  void add_symbol(const Member& member, const std::string& symbol);

  std::unordered_set<std::string_view> header_enums_;
  std::unordered_map<std::string_view, std::vector<Described>> enums_;
  std::unordered_map<std::string_view, std::vector<Offered>> symbols_;
};

}  // namespace gpuship::abi
