#include "slim/header_room.h"

#include <algorithm>
#include <array>

#include "slim/patch_room.h"

namespace gpuship::slim {
namespace {

using object::ElfSection;

bool can_move(const ElfSection& section) {
  constexpr std::array<std::uint32_t, 11> kTypes = {
      SHT_NOTE,        SHT_HASH,       SHT_GNU_HASH, SHT_DYNSYM,      SHT_STRTAB, SHT_GNU_versym,
      SHT_GNU_verneed, SHT_GNU_verdef, SHT_RELA,     19 /*SHT_RELR*/, kRoomType};
  return (section.name == ".interp" || std::ranges::count(kTypes, section.header.sh_type) > 0) &&
         section.header.sh_addralign <= kBlockAlignment;
}

bool holds_address(std::int64_t tag) {
  constexpr std::array<std::int64_t, 10> kTags = {DT_HASH,   DT_GNU_HASH, DT_SYMTAB, DT_STRTAB,
                                                  DT_VERSYM, DT_VERNEED,  DT_VERDEF, DT_RELA,
                                                  DT_JMPREL, 36 /*DT_RELR*/};
  return std::ranges::count(kTags, tag) > 0;
}

const Elf64_Phdr* first_load(const object::ElfFile& elf) {
  const auto found = std::ranges::find_if(elf.segments(), [](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && segment.p_offset == 0;
  });
  return found == elf.segments().end() ? nullptr : &*found;
}

}  // namespace

std::optional<Block> block_in_the_way(const object::ElfFile& elf, std::size_t headers) {
  const Elf64_Phdr* load = first_load(elf);
  std::uint64_t end = sizeof(Elf64_Ehdr) + (headers * sizeof(Elf64_Phdr));
  if (load == nullptr) return std::nullopt;
  std::vector<const ElfSection*> sections;
  for (const ElfSection& section : elf.sections()) {
    if (object::has_bytes(section.header)) sections.push_back(&section);
  }
  std::ranges::sort(sections, {},
                    [](const ElfSection* section) { return section->header.sh_offset; });
  // A static program finds its relocations through symbols that the linker has resolved.
  const bool is_static = std::ranges::count(elf.segments(), PT_DYNAMIC, &Elf64_Phdr::p_type) == 0;
  Block block;
  bool must_stay_near = false;
  for (const ElfSection* section : sections) {
    const Elf64_Shdr& header = section->header;
    if (header.sh_offset >= end) break;
    // Only patchelf puts this here, so no code knows its address. It must stay writable.
    const bool dynamic = header.sh_type == SHT_DYNAMIC;
    must_stay_near = must_stay_near || dynamic;
    if ((!dynamic && !can_move(*section)) || (is_static && header.sh_type != SHT_NOTE))
      return std::nullopt;
    if (block.size() == 0) block.start = header.sh_offset;
    block.end = header.sh_offset + header.sh_size;
    end = std::max(end, block.end);
    // One segment can hold several notes, which then move together.
    for (const Elf64_Phdr& segment : elf.segments()) {
      if (segment.p_type == PT_NOTE && segment.p_offset < end)
        end = std::max(end, segment.p_offset + segment.p_filesz);
    }
  }
  if (end > load->p_filesz) return std::nullopt;
  if (!must_stay_near) return block;
  for (const ElfSection* section : sections) {
    if (section->header.sh_offset < load->p_filesz)
      end = std::max(end, section->header.sh_offset + section->header.sh_size);
  }
  const std::uint64_t place = end + ((block.start - end) % kBlockAlignment);
  if (place + block.size() > load->p_filesz) return std::nullopt;
  return Block{block.start, block.end, place, load->p_vaddr + place};
}

void make_room(Block block, std::uint64_t offset, std::uint64_t address,
               object::ElfEditor& editor) {
  const object::ElfFile& elf = editor.old;
  const std::uint64_t base = first_load(elf)->p_vaddr;
  const auto moves = [&](std::uint64_t old_offset) {
    return old_offset - block.start < block.size();
  };
  if (const ElfSection* dynamic = elf.find_type(SHT_DYNAMIC)) {
    const Bytes entries = elf.content(*dynamic);
    for (std::uint64_t at = 0; entries.holds(at, sizeof(Elf64_Dyn)); at += sizeof(Elf64_Dyn)) {
      auto entry = entries.read<Elf64_Dyn>(at, "a dynamic entry");
      if (!holds_address(entry.d_tag) || !moves(entry.d_un.d_ptr - base)) continue;
      entry.d_un.d_ptr += address - (base + block.start);
      editor.poke(entries.origin() + at, entry);
    }
  }
  // The range that it goes to has been zeroed by an edit that must come first.
  const Splice content = editor.read(block.start, block.size());
  editor.overwrite(offset, content);
  editor.overwrite(block.start, Splice::zeros(block.size()));
  for (Elf64_Shdr& section : editor.sections) {
    if (!object::has_bytes(section) || !moves(section.sh_offset)) continue;
    section.sh_addr = address + (section.sh_offset - block.start);
    section.sh_offset += offset - block.start;
  }
  editor.header.e_phoff = sizeof(Elf64_Ehdr);
  for (Elf64_Phdr& segment : editor.segments) {
    if (segment.p_type == PT_PHDR) {
      segment.p_offset = sizeof(Elf64_Ehdr);
      segment.p_vaddr = segment.p_paddr = base + sizeof(Elf64_Ehdr);
    } else if (segment.p_type != PT_LOAD && segment.p_filesz > 0 && moves(segment.p_offset)) {
      segment.p_vaddr = segment.p_paddr = address + (segment.p_offset - block.start);
      segment.p_offset += offset - block.start;
    }
  }
}

}  // namespace gpuship::slim
