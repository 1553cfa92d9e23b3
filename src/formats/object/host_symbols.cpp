#include "formats/object/host_symbols.h"

#include <algorithm>

#include "formats/object/elf_editor.h"

namespace gpuship::object {
namespace {

bool is_mapped(const ElfFile& elf, const Elf64_Shdr& section) {
  return (section.sh_flags & SHF_ALLOC) != 0 ||
         std::ranges::any_of(elf.segments(), [&](const Elf64_Phdr& segment) {
           return segment.p_offset < section.sh_offset + section.sh_size &&
                  section.sh_offset < segment.p_offset + segment.p_filesz;
         });
}

bool is_for_debuggers(std::string_view name) {
  return name.starts_with(".debug_") || name.starts_with(".zdebug_") || name == ".gdb_index" ||
         name == ".stab" || name == ".stabstr";
}

}  // namespace

std::vector<std::size_t> host_symbol_sections(const ElfFile& elf) {
  const ElfSection* code = elf.find(".text");
  if ((elf.header().e_type != ET_DYN && elf.header().e_type != ET_EXEC) ||
      (code != nullptr && code->header.sh_type == SHT_NOBITS))
    return {};
  const ElfSection* symbols = elf.find_type(SHT_SYMTAB);
  std::vector<std::size_t> numbers;
  for (std::size_t index = 1; index < elf.sections().size(); ++index) {
    const auto& [name, header] = elf.sections()[index];
    // Relocations that are not loaded were kept by --emit-relocs, and go by the symbol table.
    const bool goes =
        is_for_debuggers(name) || header.sh_type == SHT_SYMTAB ||
        header.sh_type == SHT_SYMTAB_SHNDX || header.sh_type == SHT_RELA ||
        (symbols != nullptr && index == symbols->header.sh_link && header.sh_type == SHT_STRTAB);
    if (goes && index != elf.header().e_shstrndx && !is_mapped(elf, header))
      numbers.push_back(index);
  }
  return numbers;
}

std::uint64_t host_symbol_bytes(const ElfFile& elf) {
  std::uint64_t total = 0;
  for (const std::size_t index : host_symbol_sections(elf))
    total += elf.content(elf.sections()[index]).size();
  return std::min(total, elf.bytes().size());
}

Splice without_host_symbols(const ElfFile& elf) {
  refuse_if_sealed(elf);
  ElfEditor editor(elf);
  std::vector<Range> ranges;
  for (const std::size_t index : host_symbol_sections(elf)) {
    const Bytes content = elf.content(elf.sections()[index]);
    const std::uint64_t start = elf.sections()[index].header.sh_offset;
    if (!content.empty()) ranges.emplace_back(start, start + content.size());
    editor.remove_section(index);
  }
  cut_out(std::move(ranges), editor);
  return editor.finish();
}

}  // namespace gpuship::object
