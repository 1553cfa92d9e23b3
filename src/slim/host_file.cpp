#include "slim/host_file.h"

#include <algorithm>
#include <bit>
#include <span>

#include "base/error.h"
#include "scan/slim_record.h"
#include "slim/holes.h"

namespace gpuship::slim {
namespace {

using object::ElfFile;

bool holds_only_containers(std::string_view section) {
  return section == ".nv_fatbin" || section == "__nv_relfatbin" || section == ".hip_fatbin";
}

class Packer {
 public:
  Packer(object::ElfEditor& editor, const std::vector<Container>& containers)
      : editor_(editor), references_(editor.old, containers) {}

  // Those that may move close up, in their order.
  void pack(std::size_t index, std::span<const Container> containers) {
    const object::ElfSection& section = editor_.old.sections()[index];
    const bool own_section = holds_only_containers(section.name);
    const std::uint64_t base = section.header.sh_offset;
    std::uint64_t alignment =
        std::bit_floor(std::max<std::uint64_t>(section.header.sh_addralign, 8));
    for (const Container& container : containers) {
      while ((container.offset - base) % alignment != 0) alignment /= 2;
    }
    FreeRange free{index, containers.front().offset, containers.front().offset};
    if (own_section && editor_.header.e_type != ET_REL) {
      free.end = packed_start(containers, alignment);
      release(free);
      free.start = free.end;
    }
    for (const Container& container : containers) {
      const bool movable = own_section && references_.can_move(container);
      const bool changed = container.content.size() != container.old_size;
      // Bytes between the containers of any other section are somebody's data.
      if (own_section) free.end = container.offset;
      const std::uint64_t place =
          movable ? base + round_up(free.start - base, alignment) : container.offset;
      if (movable) {
        editor_.overwrite(free.start, Splice::zeros(place - free.start));
      } else {
        release(free);
        result.thinned_in_place += changed ? 1 : 0;
      }
      editor_.overwrite(place, container.content);
      if (own_section) references_.retarget(container, place, editor_);
      free = {index, place + container.content.size(), container.offset + container.old_size,
              movable ? free.readable : changed};
    }
    if (own_section) {
      free.end = base + section.header.sh_size;
      editor_.sections[index].sh_size = free.start - base;
    }
    release(free);
  }

  std::vector<FreeRange> free_ranges;
  RewrittenElf result;

 private:
  // Against the first that must stay, since cuobjdump stops at a hole among the containers.
  std::uint64_t packed_start(std::span<const Container> containers, std::uint64_t alignment) const {
    std::uint64_t size = 0;
    for (const Container& container : containers) {
      if (!references_.can_move(container)) return container.offset - size;
      size += round_up(container.content.size(), alignment);
    }
    return containers.front().offset;
  }

  void release(const FreeRange& range) {
    if (range.start >= range.end) return;
    editor_.overwrite(range.start, Splice::zeros(range.end - range.start));
    result.uncut_bytes += range.end - range.start;
    if (!follows_in_zeros(range)) {
      free_ranges.push_back(range);
      return;
    }
    FreeRange& last = free_ranges.back();
    result.uncut_bytes += range.start - last.end;
    last.first_end = last.first_end.value_or(last.end);
    last.end = range.end;
  }

  // Such a hole reads as zeros, so the padding between two bare images can go with them.
  bool follows_in_zeros(const FreeRange& range) {
    if (free_ranges.empty() || !range.readable) return false;
    const FreeRange& last = free_ranges.back();
    return last.readable && last.section == range.section &&
           editor_.old.bytes()
                   .slice(last.end, range.start - last.end, "padding")
                   .text()
                   .find_first_not_of('\0') == std::string_view::npos;
  }

  object::ElfEditor& editor_;
  const References references_;
};

}  // namespace

RewrittenElf rewrite_elf(Bytes file, const std::vector<Container>& containers,
                         const std::optional<Buffer>& record) {
  const ElfFile elf(file);
  object::ElfEditor editor(elf);
  if (elf.header().e_machine != EM_X86_64 && elf.header().e_machine != EM_AARCH64)
    throw InputError("it is for a CPU other than x86-64 and aarch64");
  object::refuse_if_sealed(elf);
  Packer packer(editor, containers);
  for (std::size_t index = 0; index < elf.sections().size(); ++index) {
    const Elf64_Shdr& section = elf.sections()[index].header;
    const auto first =
        std::ranges::lower_bound(containers, section.sh_offset, {}, &Container::offset);
    const auto last = std::ranges::lower_bound(containers, section.sh_offset + section.sh_size, {},
                                               &Container::offset);
    if (object::has_bytes(section) && first < last) packer.pack(index, {first, last});
  }
  RewrittenElf result = std::move(packer.result);
  if (elf.header().e_type != ET_REL) {
    result.uncut_bytes -= cut_holes(packer.free_ranges, editor);
    for (const FreeRange& range : packer.free_ranges) {
      // What was too small to cut must still not lie in front of the containers.
      Elf64_Shdr& section = editor.sections[range.section];
      if (range.start == section.sh_offset) section = object::part_from(section, range.end);
    }
  } else {
    for (const FreeRange& range : packer.free_ranges) {
      const Elf64_Shdr& section = editor.sections[range.section];
      if (range.start < section.sh_offset + section.sh_size) continue;
      editor.cut_keeping_alignment(range.start, range.end - range.start);
      result.uncut_bytes -= range.end - range.start;
    }
  }
  if (record) editor.set_unloaded_section(scan::kSlimRecordSection, *record);
  result.content = editor.finish();
  return result;
}

}  // namespace gpuship::slim
