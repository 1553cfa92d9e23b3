#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "formats/nvidia/cubin_records.h"
#include "formats/nvidia/symbols.h"

namespace gpuship::nvidia {
namespace {

using object::ElfFile;
using object::ElfSection;

constexpr unsigned kDeviceVariable = 13;  // a symbol type
constexpr unsigned kNoRegisterLimit = 255;

Symbol describe(const object::ElfSymbol& entry) {
  Symbol symbol{.name = std::string(entry.name), .defined = entry.defined()};
  const unsigned type = ELF64_ST_TYPE(entry.entry.st_info);
  const unsigned binding = ELF64_ST_BIND(entry.entry.st_info);
  if (type == STT_FUNC) {
    const bool kernel = (entry.entry.st_other & kKernelSymbol) != 0;
    symbol.kind = kernel ? Symbol::Kind::kernel : Symbol::Kind::function;
  }
  // An `extern __shared__` array gets its room at the launch.
  const bool dynamic = !symbol.defined && (entry.entry.st_other & kSharedSymbol) != 0;
  if ((type == kDeviceVariable || type == STT_OBJECT) && !dynamic)
    symbol.kind = Symbol::Kind::variable;
  if (symbol.kind == Symbol::Kind::variable) symbol.bytes = entry.entry.st_size;
  if (binding != STB_LOCAL)
    symbol.binding = binding == STB_WEAK ? Symbol::Binding::weak : Symbol::Binding::global;
  return symbol;
}

Symbol& symbol_at(Symbols& symbols, std::uint64_t index) {
  if (index >= symbols.all.size())
    throw InputError("it is corrupt: it refers to symbol {} of {}", index, symbols.all.size());
  return symbols.all[index];
}

void add_use(Symbol& user, std::uint32_t used, Symbols& symbols) {
  if (symbol_at(symbols, used).kind != Symbol::Kind::other) user.uses.push_back(used);
}

// The call graph has no variables, and old cubins have no call graph.
void add_relocations(const ElfFile& elf, const ElfSection& section, Symbol& user,
                     Symbols& symbols) {
  const Bytes entries = elf.content(section);
  const std::uint64_t size =
      section.header.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
  for (std::uint64_t at = 0; entries.holds(at, size); at += size) {
    const std::uint32_t index = ELF64_R_SYM(entries.read<Elf64_Rel>(at, "a relocation").r_info);
    const Symbol& used = symbol_at(symbols, index);
    if (used.kind != Symbol::Kind::function || !used.address_taken) add_use(user, index, symbols);
  }
}

void read_function_sections(const ElfFile& elf, Symbols& symbols) {
  std::unordered_map<std::string_view, Symbol*> functions;
  for (Symbol& symbol : symbols.all) {
    if (symbol.kind == Symbol::Kind::kernel || symbol.kind == Symbol::Kind::function)
      functions[symbol.name] = &symbol;
  }
  for (const ElfSection& section : elf.sections()) {
    std::string_view name = section.name;
    const bool info = strip_prefix(name, ".nv.info.");
    if (!info && !strip_prefix(name, ".rel.text.") && !strip_prefix(name, ".rela.text.")) continue;
    const auto found = functions.find(name);
    if (found == functions.end()) continue;
    Symbol& function = *found->second;
    if (!info) add_relocations(elf, section, function, symbols);
    for_each_attribute(elf, info ? &section : nullptr, [&](Attribute attribute, Bytes /*data*/) {
      if (attribute.id == kRegisterLimitAttribute && attribute.value < kNoRegisterLimit)
        function.register_limit = attribute.value;
    });
  }
}

unsigned virtual_sm_of(const ElfFile& elf) {
  if (elf.header().e_ident[EI_ABIVERSION] == kOldAbi) return (elf.header().e_flags >> 16U) & 0xFFU;
  for (const char* name : {".note.nv.cuinfo", ".note.nv.cuver"}) {
    const object::ElfSection* section = elf.find(name);
    if (section == nullptr) continue;
    for (const object::ElfNote& note : elf.notes(*section)) {
      if (note.content.holds(2, 2)) return note.content.read<std::uint16_t>(2, "the virtual SM");
    }
  }
  return 0;
}

}  // namespace

Symbols read_cubin_symbols(Bytes cubin) {
  const ElfFile elf(cubin);
  Symbols symbols{.virtual_sm = virtual_sm_of(elf),
                  .relocatable = elf.header().e_type == ET_REL,
                  .shows_taken_addresses = elf.find(".nv.callgraph") != nullptr};
  const ElfSection* table = elf.find_type(SHT_SYMTAB);
  if (table == nullptr || !symbols.relocatable) return symbols;
  for (const object::ElfSymbol& entry : elf.symbols(*table)) symbols.all.push_back(describe(entry));

  for_each_edge(elf, [&](GraphPart part, std::uint32_t first, std::uint32_t second) {
    if (part == GraphPart::calls) add_use(symbol_at(symbols, first), second, symbols);
    if (part == GraphPart::address_taken) symbol_at(symbols, first).address_taken = true;
    if (part == GraphPart::indirect_calls) symbol_at(symbols, first).calls_indirectly = true;
  });
  for_each_attribute(elf, elf.find(".nv.info"), [&](Attribute attribute, Bytes data) {
    if (attribute.id != kRegistersAttribute) return;
    symbol_at(symbols, data.read<std::uint32_t>(0, "a symbol index")).registers =
        data.read<std::uint32_t>(4, "a register count");
  });
  read_function_sections(elf, symbols);
  for (Symbol& symbol : symbols.all) {
    std::ranges::sort(symbol.uses);
    symbol.uses.erase(std::ranges::unique(symbol.uses).begin(), symbol.uses.end());
    symbol.uses.shrink_to_fit();
  }
  return symbols;
}

}  // namespace gpuship::nvidia
