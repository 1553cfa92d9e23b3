#include "formats/object/debug_data.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/object/elf_editor.h"

namespace gpuship::object {

bool is_debug_data(std::string_view section) {
  strip_prefix(section, ".nv.merc");
  if (!strip_prefix(section, ".rela")) strip_prefix(section, ".rel");
  // .nv_debug.shared is shared memory, whose size the linker needs.
  return (section.starts_with(".debug_") && section != ".debug_frame") ||
         (section.starts_with(".nv_debug") && !section.starts_with(".nv_debug.shared"));
}

Splice debug_data(const ElfFile& elf) {
  Splice all;
  std::set<std::uint64_t> seen;  // sections of a cubin can share their bytes
  for (const ElfSection& section : elf.sections()) {
    if (is_debug_data(section.name) && !elf.content(section).empty() &&
        seen.insert(section.header.sh_offset).second)
      all.add(elf.content(section));
  }
  return all;
}

std::optional<Splice> without_debug_data(const ElfFile& elf) {
  if (debug_data(elf).size() == 0) return std::nullopt;
  ElfEditor editor(elf);
  std::vector<Range> ranges;
  for (std::size_t index = 0; index < editor.sections.size(); ++index) {
    Elf64_Shdr& section = editor.sections[index];
    if (!is_debug_data(elf.sections()[index].name)) continue;
    if (has_bytes(section))
      ranges.emplace_back(section.sh_offset, section.sh_offset + section.sh_size);
    section = {.sh_type = SHT_PROGBITS, .sh_offset = section.sh_offset, .sh_addralign = 1};
  }
  cut_out(std::move(ranges), editor);
  return editor.finish();
}

}  // namespace gpuship::object
