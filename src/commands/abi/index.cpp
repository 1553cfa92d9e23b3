#include "commands/abi/index.h"

#include <charconv>

namespace gpuship::abi {

Index::Index(const Header& header, const std::vector<Member>& members) {
  for (const Enum& type : header.enums) {
    header_enums_.insert(type.name());
    symbols_.try_emplace(last_name(type.name()));
  }
  for (const Declaration& function : header.source.functions)
    symbols_.try_emplace(last_name(function.name));
  for (const Member& member : members) {
    for (const Enum& type : member.enums) {
      for (const std::string& name : type.names)
        enums_[last_name(name)].emplace_back(&member, &type);
    }
    for (const std::string& symbol : member.functions) add_symbol(member, symbol);
  }
}

void Index::add_symbol(const Member& member, const std::string& symbol) {
  const auto add_under = [&](std::string_view name) {
    const auto wanted = symbols_.find(name);
    if (wanted != symbols_.end()) wanted->second.emplace_back(&member, &symbol);
  };
  add_under(symbol);
  if (!symbol.starts_with("_Z")) return;
  // A name follows its length. The name before it may end in digits, so each digit is tried.
  constexpr std::size_t kMostDigits = 4;
  for (std::string_view rest = symbol; !rest.empty(); rest.remove_prefix(1)) {
    const std::string_view digits = rest.substr(0, kMostDigits);
    std::size_t length = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), length).ptr;
    if (length > 0) add_under(rest.substr(static_cast<std::size_t>(end - rest.data()), length));
  }
}

std::set<Index::Described> Index::enums_like(const Enum& type) const {
  std::set<Described> found;
  for (const std::string& name : type.names) {
    const auto named = enums_.find(last_name(name));
    if (named != enums_.end()) found.insert(named->second.begin(), named->second.end());
  }
  return found;
}

std::vector<Function> Index::functions_naming(std::string_view name) const {
  FunctionList list;
  for (const auto& [member, symbol] : symbols_.at(name)) list.add(*member, *symbol);
  return list.take();
}

}  // namespace gpuship::abi
