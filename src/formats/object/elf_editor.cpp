#include "formats/object/elf_editor.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace gpuship::object {
namespace {

template <typename Entry>
Splice table_of(const std::vector<Entry>& entries) {
  Splice table;
  table.add_copy(Bytes(entries.data(), entries.size() * sizeof(Entry)).text());
  return table;
}

// Sections of a cubin can share bytes.
std::vector<Range> merged(std::vector<Range> ranges) {
  constexpr std::uint64_t kPadding = 16;
  std::ranges::sort(ranges);
  std::vector<Range> runs;
  for (const auto& [start, end] : ranges) {
    if (runs.empty() || start >= runs.back().second + kPadding) runs.emplace_back(start, end);
    runs.back().second = std::max(runs.back().second, end);
  }
  return runs;
}

}  // namespace

ElfEditor::ElfEditor(const ElfFile& elf)
    : old(elf), header(elf.header()), segments(elf.segments()), content_(elf.bytes()) {
  if (elf.sections().empty()) throw InputError("it has no section headers");
  for (const ElfSection& section : elf.sections()) sections.push_back(section.header);
}

void ElfEditor::overwrite(std::uint64_t offset, Splice content) {
  if (content.size() == 0) return;
  if (patches_.contains(offset))
    throw InputError("two of its parts overlap at offset {:#x}", offset);
  patches_[offset] = std::move(content);
}

Splice ElfEditor::read(std::uint64_t offset, std::uint64_t length) {
  content_ = content_.patched(std::exchange(patches_, {}));
  return content_.slice(offset, length);
}

void ElfEditor::cut(std::uint64_t offset, std::uint64_t length) {
  if (length > 0) cuts_[offset] = length;
}

void ElfEditor::cut_keeping_alignment(std::uint64_t offset, std::uint64_t length) {
  std::uint64_t alignment = 8;
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_offset > offset && has_bytes(section))
      alignment = std::max(alignment, section.sh_addralign);
  }
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_offset > offset) alignment = std::max(alignment, segment.p_align);
  }
  cut(offset, round_down(length, alignment));
}

void ElfEditor::remove_section(std::size_t index) {
  sections.at(index) = {};
  removed_.insert(index);
}

void ElfEditor::set_unloaded_section(std::string_view name, const Buffer& content) {
  if (const ElfSection* there = old.find(name)) {
    appended_[static_cast<std::size_t>(there - old.sections().data())] = Splice(content);
    return;
  }
  appended_[sections.size()] = Splice(content);
  sections.push_back({.sh_name = add_name(name), .sh_type = SHT_PROGBITS, .sh_addralign = 1});
}

Elf64_Word ElfEditor::add_name(std::string_view name) {
  const Bytes names = old.content(old.section_at(header.e_shstrndx, "the table of section names"));
  Splice& table = appended_.try_emplace(header.e_shstrndx, names).first->second;
  const auto offset = static_cast<Elf64_Word>(table.size());
  table.add_copy(name);
  table.add_zeros(1);
  return offset;
}

std::uint64_t ElfEditor::new_offset(std::uint64_t offset) const {
  std::uint64_t removed = 0;
  for (auto cut = cuts_.begin(); cut != cuts_.end() && cut->first < offset; ++cut)
    removed += std::min(cut->second, offset - cut->first);
  return offset - removed;
}

std::uint64_t ElfEditor::end_of_kept_parts() const {
  std::uint64_t end =
      std::max(sizeof(header), header.e_phoff + (segments.size() * sizeof(Elf64_Phdr)));
  for (std::size_t index = 0; index < sections.size(); ++index) {
    if (has_bytes(sections[index]) && !appended_.contains(index))
      end = std::max(end, sections[index].sh_offset + sections[index].sh_size);
  }
  for (const Elf64_Phdr& segment : segments)
    end = std::max(end, segment.p_offset + segment.p_filesz);
  return end;
}

void ElfEditor::renumber_symbols(const Elf64_Shdr& table, const std::vector<Elf64_Word>& numbers) {
  const std::string bytes = read(table.sh_offset, table.sh_size).text();
  std::vector<Elf64_Sym> symbols(bytes.size() / sizeof(Elf64_Sym));
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    Elf64_Sym& symbol = symbols[index];
    symbol = Bytes(bytes).read<Elf64_Sym>(index * sizeof(Elf64_Sym), "a symbol");
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= numbers.size()) continue;
    // Some tools leave stale numbers. The loader only asks that one is not 0.
    if (numbers[symbol.st_shndx] != SHN_UNDEF)
      symbol.st_shndx = static_cast<Elf64_Half>(numbers[symbol.st_shndx]);
  }
  overwrite(table.sh_offset, table_of(symbols));
}

void ElfEditor::renumber_sections() {
  if (sections.size() >= SHN_LORESERVE) throw InputError("it has too many sections");
  std::vector<Elf64_Word> numbers(sections.size(), SHN_UNDEF);
  auto next = static_cast<Elf64_Word>(1 + first_sections_.size());
  for (std::size_t index = 1; index < sections.size(); ++index) {
    if (!removed_.contains(index)) numbers[index] = next++;
  }
  const auto renumbered = [&](Elf64_Word number) {
    return number < numbers.size() ? numbers[number] : number;
  };
  std::vector<Elf64_Shdr> table = {sections.front()};
  table.insert(table.end(), first_sections_.begin(), first_sections_.end());
  for (std::size_t index = 1; index < sections.size(); ++index) {
    if (removed_.contains(index)) continue;
    Elf64_Shdr& section = table.emplace_back(sections[index]);
    const Elf64_Word type = section.sh_type;
    if (type == SHT_GROUP || type == SHT_SYMTAB_SHNDX)
      throw InputError("it has section groups, which only objects have");
    if (type == SHT_SYMTAB || type == SHT_DYNSYM) renumber_symbols(section, numbers);
    section.sh_link = renumbered(section.sh_link);
    if (type == SHT_REL || type == SHT_RELA || (section.sh_flags & SHF_INFO_LINK) != 0)
      section.sh_info = renumbered(section.sh_info);
  }
  header.e_shstrndx = static_cast<Elf64_Half>(renumbered(header.e_shstrndx));
  std::map<std::size_t, Splice> appended;
  for (auto& [index, content] : appended_) appended[numbers.at(index)] = std::move(content);
  appended_ = std::move(appended);
  sections = std::move(table);
}

Splice ElfEditor::finish() {
  const bool renumbers = !first_sections_.empty() || !removed_.empty();
  if (renumbers) renumber_sections();
  const bool table_moves =
      renumbers || !appended_.empty() || sections.size() != old.sections().size();
  if (table_moves && (header.e_shnum == 0 || sections.size() >= SHN_LORESERVE))
    throw InputError("it has too many sections");
  const std::uint64_t end = table_moves ? end_of_kept_parts() : content_.size();
  Splice file;
  std::uint64_t at = 0;
  for (const auto& [offset, length] : cuts_) {
    if (offset >= end) break;
    file.add(read(at, offset - at));
    at = std::min(offset + length, end);
  }
  file.add(read(at, end - at));

  for (Elf64_Shdr& section : sections) section.sh_offset = new_offset(section.sh_offset);
  for (Elf64_Phdr& segment : segments) segment.p_offset = new_offset(segment.p_offset);
  for (const auto& [index, content] : appended_) {
    sections[index].sh_offset = file.size();
    sections[index].sh_size = content.size();
    file.add(content);
  }
  header.e_phoff = new_offset(header.e_phoff);
  header.e_phnum = static_cast<Elf64_Half>(segments.size());
  header.e_shoff = new_offset(header.e_shoff);
  if (table_moves) {
    file.pad_to(8);
    header.e_shoff = file.size();
    header.e_shnum = static_cast<Elf64_Half>(sections.size());
    file.add_zeros(sections.size() * sizeof(Elf64_Shdr));
  }
  std::map<std::uint64_t, Splice> tables = {{0, Splice::of(header)},
                                            {header.e_shoff, table_of(sections)}};
  if (!segments.empty()) tables[header.e_phoff] = table_of(segments);
  return file.patched(tables);
}

void cut_out(std::vector<Range> ranges, ElfEditor& editor) {
  for (auto [start, end] : merged(std::move(ranges))) {
    std::vector<Range> others = {{end, end}};
    for (const Elf64_Shdr& section : editor.sections) {
      if (editor.old.takes_file_space(section) && section.sh_offset >= start &&
          section.sh_offset < end)
        others.emplace_back(section.sh_offset, section.sh_offset + section.sh_size);
    }
    for (const auto& [from, to] : merged(others)) {
      if (from > start) {
        editor.overwrite(start, Splice::zeros(from - start));
        editor.cut_keeping_alignment(start, from - start);
      }
      start = to;
    }
  }
}

void refuse_if_sealed(const ElfFile& elf) {
  std::uint64_t end = elf.extent();
  for (const ElfSection& section : elf.sections()) {
    const std::string name = lower_case(section.name);
    if (name == ".sig" || name == ".sign" || name.ends_with("signature") || name.ends_with(".sig"))
      throw InputError("it is signed, in section {}", section.name);
    if (has_bytes(section.header))
      end = std::max(end, section.header.sh_offset + section.header.sh_size);
  }
  for (const Elf64_Phdr& segment : elf.segments())
    end = std::max(end, segment.p_offset + segment.p_filesz);
  if (elf.bytes().from(end, "its end").text().find_first_not_of('\0') != std::string_view::npos)
    throw InputError("it is signed, or has other data after its end");
}

Elf64_Shdr part_from(Elf64_Shdr section, std::uint64_t offset) {
  const std::uint64_t skipped = std::min(offset - section.sh_offset, section.sh_size);
  section.sh_addr += skipped;
  section.sh_offset += skipped;
  section.sh_size -= skipped;
  while (section.sh_addralign > 1 && section.sh_addr % section.sh_addralign != 0)
    section.sh_addralign /= 2;
  return section;
}

}  // namespace gpuship::object
