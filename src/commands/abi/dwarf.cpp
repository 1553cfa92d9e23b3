#include "commands/abi/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace gpuship::abi {
namespace {

constexpr unsigned kDeepestScope = 200;

// elfutils does not have a message for every failure.
const char* cause(const char* message) {
  return message == nullptr ? "corrupt" : message;
}

std::optional<Dwarf_Die> follow(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr(&die, name, &attribute), &target) == nullptr)
    return std::nullopt;
  return target;
}

// A type that lives in a unit of its own leaves only a signature where it is used.
Dwarf_Die definition_of(Dwarf_Die die) {
  return follow(die, DW_AT_signature).value_or(die);
}

std::string own_name(Dwarf_Die die) {
  const char* name = dwarf_diename(&die);
  if (name == nullptr) {
    Dwarf_Die definition = definition_of(die);
    name = dwarf_diename(&definition);
  }
  if (name != nullptr) return name;
  return std::string(dwarf_tag(&die) == DW_TAG_namespace ? "(anonymous namespace)" : kUnnamed);
}

template <typename Visit>
void for_each_child(Dwarf_Die& parent, const Visit& visit) {
  Dwarf_Die child;
  int status = dwarf_child(&parent, &child);
  for (; status == 0; status = dwarf_siblingof(&child, &child)) visit(child);
  if (status < 0)
    throw InputError("DWARF entry at {:#x}: {}", dwarf_dieoffset(&parent), cause(dwarf_errmsg(-1)));
}

// Compilers write a negative value in a signed form, and mean every other form as unsigned.
std::optional<std::int64_t> value_of(Dwarf_Die& enumerator) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr(&enumerator, DW_AT_const_value, &attribute), &value) != 0)
    return std::nullopt;
  return static_cast<std::int64_t>(value);
}

class Reader {
 public:
  void read_unit(Dwarf_Die unit) {
    const int language = dwarf_srclang(&unit);
    from_c_ = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
              language == DW_LANG_C11;
    declared_.clear();
    read_scope(unit, "", 0);
  }

  std::vector<Enum> finish() {
    for (const auto& [entry, name] : typedefs_) {
      const auto found = index_of_.find(entry);
      if (found == index_of_.end()) continue;
      std::vector<std::string>& names = enums_[found->second].names;
      if (last_name(names.front()) == kUnnamed) names.clear();
      add_once(names, name);
    }
    return std::move(enums_);
  }

 private:
  void read_scope(Dwarf_Die& scope, const std::string& prefix, unsigned depth) {
    if (depth > kDeepestScope) throw InputError("DWARF scopes nest deeper than {}", kDeepestScope);
    for_each_child(scope, [&](Dwarf_Die& die) {
      switch (dwarf_tag(&die)) {
        case DW_TAG_namespace:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
          read_scope(die, qualified_name(die, prefix) + "::", depth + 1);
          break;
        case DW_TAG_enumeration_type:
          read_enum(die, qualified_name(die, prefix));
          break;
        case DW_TAG_typedef:
          read_typedef(die, prefix);
          break;
        default:
          break;
      }
    });
  }

  // A definition may stand outside the scope in which it was declared.
  std::string qualified_name(Dwarf_Die& die, const std::string& prefix) {
    if (const auto declaration = follow(die, DW_AT_specification)) {
      const auto found = declared_.find(declaration->addr);
      if (found != declared_.end()) return found->second;
    }
    std::string name = prefix + own_name(die);
    if (dwarf_hasattr(&die, DW_AT_declaration) != 0) declared_[die.addr] = name;
    return name;
  }

  void read_typedef(Dwarf_Die& die, const std::string& prefix) {
    auto type = follow(die, DW_AT_type);
    if (type && dwarf_tag(&*type) == DW_TAG_enumeration_type)
      typedefs_.emplace_back(definition_of(*type).addr, prefix + own_name(die));
  }

  void read_enum(Dwarf_Die& die, const std::string& name) {
    Enum type{.names = {name},
              .bytes = static_cast<unsigned>(std::max(dwarf_bytesize(&die), 0)),
              .from_c = from_c_};
    std::vector<Enumerator> enumerators;
    for_each_child(die, [&](Dwarf_Die& child) {
      if (dwarf_tag(&child) != DW_TAG_enumerator) return;
      if (const auto value = value_of(child)) enumerators.push_back({own_name(child), *value});
    });
    if (enumerators.empty()) return;
    // Every unit repeats the enums of the headers that it includes.
    std::vector<std::size_t>& alike = by_name_[name + enumerators.front().name];
    const auto same = std::ranges::find_if(alike, [&](std::size_t index) {
      return std::ranges::equal(enums_[index].enumerators, enumerators) &&
             enums_[index].bytes == type.bytes;
    });
    index_of_[die.addr] = same == alike.end() ? enums_.size() : *same;
    if (same != alike.end()) return;
    type.enumerators = Enumerators(std::move(enumerators));
    if (const char* file = dwarf_decl_file(&die)) type.file = file;
    int line = 0;
    if (dwarf_decl_line(&die, &line) == 0) type.line = static_cast<unsigned>(line);
    alike.push_back(enums_.size());
    enums_.push_back(std::move(type));
  }

  bool from_c_ = false;
  std::vector<Enum> enums_;
  std::map<std::string, std::vector<std::size_t>> by_name_;
  std::map<const void*, std::size_t> index_of_;
  std::map<const void*, std::string> declared_;
  std::vector<std::pair<const void*, std::string>> typedefs_;
};

// libdwfl's own search for a debug file may ask a server.
int find_no_debug_file(Dwfl_Module* /*module*/, void** /*user*/, const char* /*name*/,
                       Dwarf_Addr /*base*/, const char* /*file*/, const char* /*link*/,
                       GElf_Word /*crc*/, char** /*found*/) {
  return -1;
}

}  // namespace

std::vector<Enum> read_enums(const std::string& path) {
  // Unlike libdw, libdwfl applies the relocations of an object file.
  static constexpr Dwfl_Callbacks kCallbacks = {.find_debuginfo = find_no_debug_file,
                                                .section_address = dwfl_offline_section_address};
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(dwfl_begin(&kCallbacks), dwfl_end);
  Dwfl_Module* module = dwfl_report_offline(session.get(), "", path.c_str(), -1);
  dwfl_report_end(session.get(), nullptr, nullptr);
  Dwarf_Addr bias = 0;
  Dwarf* dwarf = module == nullptr ? nullptr : dwfl_module_getdwarf(module, &bias);
  if (dwarf == nullptr) throw InputError("its DWARF cannot be read: {}", cause(dwfl_errmsg(-1)));

  Reader reader;
  Dwarf_CU* unit = nullptr;
  Dwarf_Die top;
  int status = 0;
  while ((status = dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &top, nullptr)) == 0) {
    if (top.addr == nullptr) throw InputError("a DWARF unit is of an unknown version or kind");
    reader.read_unit(top);
  }
  if (status < 0) throw InputError("its DWARF cannot be read: {}", cause(dwarf_errmsg(-1)));
  return reader.finish();
}

}  // namespace gpuship::abi
