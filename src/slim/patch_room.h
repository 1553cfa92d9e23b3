#pragma once

#include <cstddef>
#include <cstdint>

#include "formats/object/elf_editor.h"

// Each run of patchelf adds a segment for the sections that it changes, and a program header for
// that segment. The next run moves the same sections on. If that leaves the first segment with no
// section at all, GNU strip writes it at a wrong offset, and the file no longer loads.
//
// A linker's output gets by, since patchelf also carries off whatever the new header displaces,
// and that stays. So the room behind our program headers is a row of small unused sections, each
// the size of one header: every run takes at least one along. They come first in the section table,
// where older releases of patchelf look for what is in the way.
namespace gpuship::slim {

// One auditwheel repair can be four runs, and the first takes one more for each note section.
inline constexpr std::size_t kExtraHeaders = 16;
inline constexpr std::uint32_t kRoomType = SHT_LOOS + 0x677073;

// Fills what is free behind the program headers, which must have their final number.
void add_patch_room(object::ElfEditor& editor);

std::size_t count_room_sections(const object::ElfFile& elf);

}  // namespace gpuship::slim
