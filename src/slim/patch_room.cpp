#include "slim/patch_room.h"

#include <fmt/format.h>

#include <algorithm>

namespace gpuship::slim {

std::size_t count_room_sections(const object::ElfFile& elf) {
  return static_cast<std::size_t>(
      std::ranges::count(elf.sections(), kRoomType,
                         [](const object::ElfSection& each) { return each.header.sh_type; }));
}

void add_patch_room(object::ElfEditor& editor) {
  const auto load = std::ranges::find_if(editor.segments, [](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && segment.p_offset == 0;
  });
  if (load == editor.segments.end()) return;
  std::uint64_t end = load->p_filesz;
  for (const Elf64_Shdr& section : editor.sections) {
    if (object::has_bytes(section)) end = std::min(end, section.sh_offset);
  }
  std::vector<Elf64_Shdr> room;
  std::size_t number = 0;
  for (std::uint64_t at = sizeof(Elf64_Ehdr) + (editor.segments.size() * sizeof(Elf64_Phdr));
       at + sizeof(Elf64_Phdr) <= end && room.size() < kExtraHeaders; at += sizeof(Elf64_Phdr)) {
    // patchelf goes by names, so each needs its own.
    std::string name;
    while (name.empty() || editor.old.find(name) != nullptr)
      name = fmt::format(".gpuship.room{}", ++number);
    room.push_back({.sh_name = editor.add_name(name),
                    .sh_type = kRoomType,
                    .sh_flags = SHF_ALLOC,
                    .sh_addr = load->p_vaddr + at,
                    .sh_offset = at,
                    .sh_size = sizeof(Elf64_Phdr),
                    .sh_addralign = 8});
  }
  editor.add_first_sections(std::move(room));
}

}  // namespace gpuship::slim
