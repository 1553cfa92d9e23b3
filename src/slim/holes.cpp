// Making a linked file smaller without moving anything in memory.
//
// Once images are gone from .nv_fatbin, their bytes are free, but they lie in the middle of a
// loaded segment. Code reaches the data behind them by distances that no table records, so no
// address may change. Offsets in the file can: we split the segment in two around each hole, and
// the second half keeps its address and starts earlier in the file. The loader maps whole pages, so
// only whole pages can go, and each split needs one more program header, for which header_room.h
// finds the room.
#include "slim/holes.h"

#include <algorithm>

#include "base/limits.h"
#include "slim/header_room.h"
#include "slim/patch_room.h"

namespace gpuship::slim {
namespace {

using object::ElfEditor;

// Each hole costs a program header, and up to two section headers.
constexpr std::size_t kMostHoles = 1000;
// Older kernels refuse a program whose headers exceed a page.
constexpr std::size_t kMostHeadersOfProgram = 4096 / sizeof(Elf64_Phdr);

// The largest page that the file may be run with.
std::uint64_t page_size(const object::ElfFile& elf) {
  std::uint64_t page = elf.header().e_machine == EM_X86_64 ? 4 * kKiB : 64 * kKiB;
  for (const Elf64_Phdr& segment : elf.segments()) {
    if (segment.p_type == PT_LOAD) page = std::min(page, std::max(segment.p_align, 4 * kKiB));
  }
  for (const object::ElfSection& section : elf.sections()) {
    if ((section.header.sh_flags & SHF_ALLOC) != 0)
      page = std::max(page, section.header.sh_addralign);
  }
  return page;
}

class HoleCutter {
 public:
  explicit HoleCutter(ElfEditor& editor)
      : editor_(editor), elf_(editor.old), page_(page_size(elf_)) {}

  std::uint64_t run(std::vector<FreeRange> ranges) {
    // The zeros between joined ranges are somebody's data, so a segment must cover each of them.
    for (FreeRange& range : ranges) {
      if (!range.first_end) continue;
      range.end = std::max(range.start, round_down(range.end, page_));
      range.first_end = std::min(*range.first_end, range.end);
    }
    std::erase_if(
        ranges, [&](const FreeRange& range) { return gain(range) == 0 || !is_only_loaded(range); });
    std::ranges::stable_sort(ranges, std::greater(),
                             [&](const FreeRange& range) { return gain(range); });
    const bool is_program = elf_.header().e_type == ET_EXEC ||
                            std::ranges::count(elf_.segments(), PT_INTERP, &Elf64_Phdr::p_type) > 0;
    const std::size_t most =
        is_program ? kMostHeadersOfProgram -
                         std::min(kMostHeadersOfProgram, elf_.segments().size() + kExtraHeaders)
                   : kMostHoles;
    // For a program at a fixed address patchelf needs none, and needs .dynstr to stay in front.
    const bool wants_room = elf_.header().e_type != ET_EXEC;
    for (ranges.resize(std::min(ranges.size(), most)); !ranges.empty();
         ranges.resize(ranges.size() * 3 / 4)) {
      std::size_t extra = wants_room ? kExtraHeaders : 0;
      bool found = find_room(ranges, extra);
      while (!found && extra > 0) found = find_room(ranges, --extra);
      if (!found) continue;
      const std::uint64_t saved = cut(ranges);
      if (wants_room) add_patch_room(editor_);
      return saved;
    }
    return 0;
  }

 private:
  // Zeros come from fresh pages, so a readable hole starts on a page of its own.
  std::uint64_t cut_start(const FreeRange& range) const {
    return range.readable ? round_up(range.start, page_) : range.start;
  }

  std::uint64_t gain(const FreeRange& range) const {
    return cut_start(range) < range.end ? round_down(range.end - cut_start(range), page_) : 0;
  }

  bool is_only_loaded(const FreeRange& range) const {
    std::size_t loads = 0;
    for (const Elf64_Phdr& segment : elf_.segments()) {
      const std::uint64_t end = segment.p_offset + segment.p_filesz;
      if (segment.p_offset >= range.end || end <= range.start) continue;
      if (segment.p_type != PT_LOAD || segment.p_offset > range.start || end < range.end)
        return false;
      ++loads;
    }
    return loads == 1;
  }

  std::uint64_t address_of(const FreeRange& range, std::uint64_t offset) const {
    const Elf64_Shdr& section = elf_.sections()[range.section].header;
    return section.sh_addr + (offset - section.sh_offset);
  }

  // The block in the way goes to free room in its own segment, or else into the largest range.
  bool find_room(std::vector<FreeRange>& ranges, std::size_t extra) {
    const std::size_t headers = elf_.segments().size() + ranges.size() + extra;
    const auto block = block_in_the_way(elf_, headers);
    if (!block) return false;
    trims_ = ranges;
    if (block->size() == 0 || block->room_nearby) {
      make_room(*block, block->room_nearby.value_or(0), block->nearby_address, editor_);
      return true;
    }
    const auto usable_end = [](const FreeRange& range) {
      return range.first_end.value_or(range.end);
    };
    FreeRange& largest = *std::ranges::max_element(ranges, {}, [&](const FreeRange& range) {
      const std::uint64_t room = usable_end(range) - range.start;
      return std::pair(!range.readable && room > block->size() + kBlockAlignment, room);
    });
    FreeRange rest = largest;
    const std::uint64_t place = rest.start + ((block->start - rest.start) % kBlockAlignment);
    rest.start = place + block->size();
    if (rest.start > usable_end(rest) || (gain(rest) == 0 && ranges.size() == 1)) return false;
    make_room(*block, place, address_of(rest, place), editor_);
    largest = rest;
    // Megabytes of relocations may have made way. A later run needs room for its own headers.
    const FreeRange vacated{
        .start = sizeof(Elf64_Ehdr) + ((headers + kMostHoles) * sizeof(Elf64_Phdr)),
        .end = block->end};
    if (extra > 1 && gain(vacated) > 0) ranges.push_back(vacated);
    return true;
  }

  // A section ends where its data does, and goes on under the same name after the hole.
  void split_sections() {
    std::ranges::sort(trims_, std::greater(), &FreeRange::start);
    for (const FreeRange& range : trims_) {
      Elf64_Shdr& section = editor_.sections[range.section];
      const Elf64_Shdr rest = object::part_from(section, range.end);
      section.sh_size = std::min(section.sh_size, range.start - section.sh_offset);
      if (section.sh_size == 0) {
        section = rest;
      } else if (rest.sh_size > 0) {
        editor_.sections.push_back(rest);
      }
    }
    std::reverse(editor_.sections.begin() + std::ssize(elf_.sections()), editor_.sections.end());
  }

  void split_segment(const FreeRange& range) {
    auto segment = std::ranges::find_if(editor_.segments, [&](const Elf64_Phdr& each) {
      return each.p_type == PT_LOAD && range.start - each.p_offset < each.p_filesz;
    });
    Elf64_Phdr rest = *segment;
    std::uint64_t resume = rest.p_offset + rest.p_filesz;
    for (const Elf64_Shdr& section : editor_.sections) {
      if (object::has_bytes(section) && section.sh_offset >= range.end)
        resume = std::min(resume, section.sh_offset);
    }
    segment->p_filesz = segment->p_memsz = cut_start(range) - segment->p_offset;
    if (range.readable) {
      // strip keeps only what a section covers.
      const Elf64_Shdr& around = elf_.sections()[range.section].header;
      segment->p_memsz += gain(range);
      editor_.sections.push_back({.sh_name = zeros_name_,
                                  .sh_type = SHT_NOBITS,
                                  .sh_flags = around.sh_flags & (SHF_ALLOC | SHF_WRITE),
                                  .sh_addr = address_of(range, cut_start(range)),
                                  .sh_offset = cut_start(range),
                                  .sh_size = gain(range),
                                  .sh_addralign = 1});
    }
    const std::uint64_t skipped = resume - rest.p_offset;
    rest.p_offset += skipped;
    rest.p_vaddr += skipped;
    rest.p_paddr += skipped;
    rest.p_filesz -= skipped;
    rest.p_memsz -= skipped;
    if (rest.p_memsz > 0) editor_.segments.insert(segment + 1, rest);
  }

  std::uint64_t cut(std::vector<FreeRange> ranges) {
    std::erase_if(ranges, [&](const FreeRange& range) { return gain(range) == 0; });
    std::ranges::sort(ranges, {}, &FreeRange::start);
    split_sections();
    if (std::ranges::any_of(ranges, &FreeRange::readable))
      zeros_name_ = editor_.add_name(".gpuship.zeros");
    std::uint64_t saved = 0;
    for (const FreeRange& range : ranges) {
      split_segment(range);
      editor_.cut(cut_start(range), gain(range));
      saved += gain(range);
    }
    for (Elf64_Phdr& segment : editor_.segments) {
      if (segment.p_type == PT_LOAD) segment.p_align = std::min(segment.p_align, page_);
      if (segment.p_type == PT_PHDR)
        segment.p_filesz = segment.p_memsz = editor_.segments.size() * sizeof(Elf64_Phdr);
    }
    return saved;
  }

  ElfEditor& editor_;
  const object::ElfFile& elf_;
  const std::uint64_t page_;
  std::vector<FreeRange> trims_;  // as they were before the block took its share
  Elf64_Word zeros_name_ = 0;
};

}  // namespace

std::uint64_t cut_holes(std::vector<FreeRange> ranges, ElfEditor& editor) {
  return HoleCutter(editor).run(std::move(ranges));
}

}  // namespace gpuship::slim
