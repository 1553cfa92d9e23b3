#include <algorithm>
#include <memory>
#include <unordered_map>

#include "base/error.h"
#include "formats/object/elf.h"
#include "formats/object/elf_symbols.h"
#include "formats/object/host_symbols.h"
#include "formats/object/program.h"

namespace gpuship::object {
namespace {

std::optional<std::uint64_t> relocation_target(const ElfFile& elf, const ElfSection& table,
                                               const Elf64_Rela& relocation) {
  auto value = static_cast<std::uint64_t>(relocation.r_addend);
  if (const std::uint64_t index = ELF64_R_SYM(relocation.r_info); index != 0) {
    const Bytes symbols = elf.content(elf.section_at(table.header.sh_link, "a symbol table"));
    const auto symbol = symbols.read<Elf64_Sym>(index * sizeof(Elf64_Sym), "a symbol");
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE) return std::nullopt;
    value += symbol.st_value;
    if (elf.header().e_type == ET_REL) {
      return elf.section_at(symbol.st_shndx, "a symbol's section").header.sh_offset + value;
    }
  }
  return elf.offset_of_address(value);
}

// The value is in the field (RELR, fixed addresses) unless a relocation says otherwise.
std::vector<std::optional<std::uint64_t>> follow_pointers(
    const ElfFile& elf, const ElfSection& section, const std::vector<std::uint64_t>& fields) {
  const bool relocatable = elf.header().e_type == ET_REL;
  const std::uint64_t base = relocatable ? 0 : section.header.sh_addr;
  std::vector<std::optional<std::uint64_t>> targets;
  std::unordered_map<std::uint64_t, std::size_t> index_of_place;
  for (const std::uint64_t field : fields) {
    index_of_place[base + field] = targets.size();
    const auto written = elf.content(section).read<std::uint64_t>(field, "a pointer");
    targets.push_back(written == 0 ? std::nullopt : elf.offset_of_address(written));
  }
  for (const ElfSection& table : elf.sections()) {
    if (table.header.sh_type != SHT_RELA) continue;
    const bool applies = relocatable
                             ? &elf.section_at(table.header.sh_info, "a relocated part") == &section
                             : (table.header.sh_flags & SHF_ALLOC) != 0;
    if (!applies) continue;
    const Bytes entries = elf.content(table);
    for (std::uint64_t at = 0; entries.holds(at, sizeof(Elf64_Rela)); at += sizeof(Elf64_Rela)) {
      const auto relocation = entries.read<Elf64_Rela>(at, "a relocation");
      if (relocation.r_offset - base >= section.header.sh_size) continue;
      const auto place = index_of_place.find(relocation.r_offset);
      if (place != index_of_place.end()) {
        targets[place->second] = relocation_target(elf, table, relocation);
      }
    }
  }
  return targets;
}

std::string cpu_name(std::uint16_t machine) {
  if (machine == EM_X86_64) return "x86-64";
  if (machine == EM_AARCH64) return "aarch64";
  return machine == EM_PPC64 ? "ppc64le" : fmt::format("machine-{}", machine);
}

Program::Kind kind_of(const ElfFile& elf) {
  if (elf.header().e_type == ET_REL) return Program::Kind::object;
  const bool interpreted = std::ranges::count(elf.segments(), PT_INTERP, &Elf64_Phdr::p_type) > 0;
  return elf.header().e_type == ET_EXEC || interpreted ? Program::Kind::executable
                                                       : Program::Kind::library;
}

bool is_data(const ElfSection& section) {
  return section.header.sh_type == SHT_PROGBITS && !section.name.starts_with(".debug") &&
         !section.name.starts_with(".eh_frame") && section.name != ".gcc_except_table";
}

}  // namespace

Program read_elf_program(Bytes file) {
  const auto elf = std::make_shared<const ElfFile>(file);
  Program program{kind_of(*elf), cpu_name(elf->header().e_machine)};
  program.file = file;
  for (const ElfSection& section : elf->sections()) {
    // .rodata has the names of functions that are looked up with dlsym.
    program.sections.push_back({section.name, elf->content(section), is_data(section),
                                section.header.sh_type == SHT_STRTAB || section.name == ".rodata",
                                (section.header.sh_flags & SHF_EXECINSTR) != 0});
  }
  if (program.sections.empty()) {
    for (const Elf64_Phdr& segment : elf->segments()) {
      file.slice(segment.p_offset, segment.p_filesz, "a segment");  // throws if it is cut short
    }
    program.sections.push_back({"", file, true, true});
  }
  for (const std::string_view name : elf->dynamic_strings(DT_NEEDED))
    program.needed.emplace_back(name);
  for (const std::string_view name : elf->dynamic_strings(DT_SONAME)) program.soname = name;
  for (const std::string_view paths : elf->dynamic_strings(DT_RPATH)) program.rpath = paths;
  for (const std::string_view paths : elf->dynamic_strings(DT_RUNPATH)) program.runpath = paths;
  program.symbol_bytes = host_symbol_bytes(*elf);
  program.why_unloadable = elf->why_unloadable();
  if (const ElfSection* section = elf->find(".note.cuda.fwd_compatibility")) {
    for (const ElfNote& note : elf->notes(*section))
      program.compatibility_note = note.content.text().substr(0, note.content.text().find('\0'));
  }
  program.follow_pointers = [elf](std::size_t section, const std::vector<std::uint64_t>& fields) {
    return follow_pointers(*elf, elf->sections().at(section), fields);
  };
  program.version_needs = [elf] { return read_version_needs(*elf); };
  program.symbols = [elf] { return read_symbols(*elf); };
  return program;
}

}  // namespace gpuship::object
