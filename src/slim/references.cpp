#include "slim/references.h"

#include <algorithm>

#include "scan/host_file.h"

namespace gpuship::slim {
namespace {

using object::ElfSection;

constexpr std::uint32_t kPackedRelocations = 19;  // SHT_RELR

}  // namespace

References::References(const object::ElfFile& elf, const std::vector<Container>& containers)
    : elf_(elf), containers_(containers) {
  for (const auto [field, container] :
       scan::wrapper_pointers(object::read_elf_program(elf.bytes()))) {
    fields_.insert(field);
    wrapped_.insert(container);
    const auto written = elf.bytes().read<std::uint64_t>(field, "a pointer");
    if (written != 0 && elf.offset_of_address(written) == container)
      words_.emplace(container, field);
  }
  for (const ElfSection& section : elf.sections()) {
    const std::uint32_t type = section.header.sh_type;
    if (type == SHT_RELA) read_relocations(section);
    if (type == kPackedRelocations) read_packed_relocations(section);
    if (type == SHT_SYMTAB || type == SHT_DYNSYM) read_symbols(section);
    // Relocations in a form that we do not read.
    if (type != SHT_RELA && type != kPackedRelocations &&
        (section.name.starts_with(".rel.") || section.name.starts_with(".rela.") ||
         section.name.starts_with(".relr.") || section.name.starts_with(".crel.")))
      wrapped_.clear();
  }
}

const Container* References::container_at(std::uint64_t offset) const {
  const auto next = std::ranges::upper_bound(containers_, offset, {}, &Container::offset);
  if (next == containers_.begin()) return nullptr;
  const Container& container = *(next - 1);
  return offset - container.offset < container.old_size ? &container : nullptr;
}

void References::pin(std::optional<std::uint64_t> offset) {
  if (const Container* container = offset ? container_at(*offset) : nullptr)
    pinned_.insert(container->offset);
}

std::optional<std::uint64_t> References::offset_of(const Elf64_Sym& symbol,
                                                   std::uint64_t addend) const {
  if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE ||
      ELF64_ST_TYPE(symbol.st_info) == STT_TLS)
    return std::nullopt;
  const Elf64_Shdr& section = elf_.section_at(symbol.st_shndx, "a symbol's section").header;
  if (!object::has_bytes(section)) return std::nullopt;
  const std::uint64_t within = symbol.st_value + addend - section.sh_addr;
  return within < section.sh_size ? std::optional(section.sh_offset + within) : std::nullopt;
}

void References::read_relocations(const ElfSection& table) {
  const bool linked = elf_.header().e_type != ET_REL;
  const Elf64_Shdr& applies_to =
      linked ? table.header : elf_.section_at(table.header.sh_info, "a relocated part").header;
  if ((applies_to.sh_flags & SHF_ALLOC) == 0) return;
  const Bytes entries = elf_.content(table);
  const Bytes symbols = elf_.content(elf_.section_at(table.header.sh_link, "a symbol table"));
  for (std::uint64_t at = 0; entries.holds(at, sizeof(Elf64_Rela)); at += sizeof(Elf64_Rela)) {
    const auto relocation = entries.read<Elf64_Rela>(at, "a relocation");
    const auto addend = static_cast<std::uint64_t>(relocation.r_addend);
    const std::uint64_t index = ELF64_R_SYM(relocation.r_info);
    const auto symbol =
        index == 0 ? Elf64_Sym() : symbols.read<Elf64_Sym>(index * sizeof(Elf64_Sym), "a symbol");
    const auto target = index == 0 ? elf_.offset_of_address(addend) : offset_of(symbol, addend);
    // In an object, an x86 instruction counts from its own end, four bytes on.
    if (!linked && (applies_to.sh_flags & SHF_EXECINSTR) != 0) pin(offset_of(symbol, addend + 4));
    if (!target || container_at(*target) == nullptr) continue;
    const auto field = linked ? elf_.offset_of_address(relocation.r_offset)
                              : applies_to.sh_offset + relocation.r_offset;
    const bool by_addend = index == 0 || ELF64_ST_TYPE(symbol.st_info) == STT_SECTION;
    if (!field || !fields_.contains(*field) || (!by_addend && addend != 0)) {
      pin(target);
    } else if (by_addend) {
      words_.emplace(*target, entries.origin() + at + offsetof(Elf64_Rela, r_addend));
    }
  }
}

// An even word is the address of a pointer. An odd one has a bit for each of the next 63.
void References::read_packed_relocations(const ElfSection& table) {
  const auto visit = [&](std::uint64_t address) {
    const auto field = elf_.offset_of_address(address);
    if (field && !fields_.contains(*field))
      pin(elf_.offset_of_address(elf_.bytes().read<std::uint64_t>(*field, "a pointer")));
  };
  const Bytes words = elf_.content(table);
  std::uint64_t next = 0;
  for (std::uint64_t at = 0; words.holds(at, 8); at += 8) {
    const auto word = words.read<std::uint64_t>(at, "a relocation");
    if (word % 2 == 0) {
      visit(word);
      next = word + 8;
      continue;
    }
    for (unsigned bit = 1; bit < 64; ++bit, next += 8) {
      if (((word >> bit) & 1U) != 0) visit(next);
    }
  }
}

void References::read_symbols(const ElfSection& table) {
  const Bytes entries = elf_.content(table);
  for (std::uint64_t at = 0; entries.holds(at, sizeof(Elf64_Sym)); at += sizeof(Elf64_Sym)) {
    const auto symbol = entries.read<Elf64_Sym>(at, "a symbol");
    const auto offset =
        ELF64_ST_TYPE(symbol.st_info) == STT_SECTION ? std::nullopt : offset_of(symbol, 0);
    const Container* container = offset ? container_at(*offset) : nullptr;
    if (container == nullptr) continue;
    if (table.header.sh_type == SHT_DYNSYM || offset != container->offset) {
      pin(offset);
    } else {
      symbols_.emplace(container->offset, entries.origin() + at);
    }
  }
}

void References::retarget(const Container& container, std::uint64_t offset,
                          object::ElfEditor& editor) const {
  const std::uint64_t distance = container.offset - offset;
  for (auto [word, end] = words_.equal_range(container.offset); word != end && distance > 0; ++word)
    editor.poke(word->second,
                elf_.bytes().read<std::uint64_t>(word->second, "a pointer") - distance);
  for (auto [entry, end] = symbols_.equal_range(container.offset); entry != end; ++entry) {
    auto symbol = elf_.bytes().read<Elf64_Sym>(entry->second, "a symbol");
    symbol.st_value -= distance;
    symbol.st_size = std::min(symbol.st_size, container.content.size());
    editor.poke(entry->second, symbol);
  }
}

}  // namespace gpuship::slim
