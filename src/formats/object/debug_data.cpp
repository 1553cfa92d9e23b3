#include "formats/object/debug_data.h"

#include <algorithm>

#include "base/text.h"
#include "formats/object/elf_editor.h"

namespace gpuship::object {
namespace {

using Range = std::pair<std::uint64_t, std::uint64_t>;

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

bool is_debug_data(std::string_view section) {
  strip_prefix(section, ".nv.merc");
  if (!strip_prefix(section, ".rela")) strip_prefix(section, ".rel");
  // .nv_debug.shared is shared memory, whose size the linker needs.
  return (section.starts_with(".debug_") && section != ".debug_frame") ||
         (section.starts_with(".nv_debug") && !section.starts_with(".nv_debug.shared"));
}

std::uint64_t debug_bytes(const ElfFile& elf) {
  std::uint64_t total = 0;
  for (const ElfSection& section : elf.sections()) {
    if (is_debug_data(section.name)) total += elf.content(section).size();
  }
  return std::min(total, elf.bytes().size());
}

std::optional<Splice> without_debug_data(const ElfFile& elf) {
  if (debug_bytes(elf) == 0) return std::nullopt;
  ElfEditor editor(elf);
  std::vector<Range> ranges;
  for (std::size_t index = 0; index < editor.sections.size(); ++index) {
    Elf64_Shdr& section = editor.sections[index];
    if (!is_debug_data(elf.sections()[index].name)) continue;
    if (has_bytes(section))
      ranges.emplace_back(section.sh_offset, section.sh_offset + section.sh_size);
    section = {.sh_type = SHT_PROGBITS, .sh_offset = section.sh_offset, .sh_addralign = 1};
  }
  for (auto [start, end] : merged(ranges)) {
    // What else lies in the run stays, and the gaps around it go.
    std::vector<Range> others = {{end, end}};
    for (const Elf64_Shdr& section : editor.sections) {
      if (elf.takes_file_space(section) && section.sh_offset >= start && section.sh_offset < end)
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
  return editor.finish();
}

}  // namespace gpuship::object
