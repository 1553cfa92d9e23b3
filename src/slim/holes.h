#pragma once

#include <optional>
#include <vector>

#include "formats/object/elf_editor.h"

namespace gpuship::slim {

// Bytes of a loaded section that nothing needs any more.
struct FreeRange {
  std::size_t section = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  // It was the tail of a container that code may know the old size of, so it must stay readable.
  bool readable = false;
  // Of the first of several that were joined across zeros, which must stay zeros.
  std::optional<std::uint64_t> first_end;
};

// Takes free ranges out of a linked file by splitting its segments around them. No address of code
// or data changes. Returns how many bytes that saved. `ranges` are sorted.
std::uint64_t cut_holes(std::vector<FreeRange> ranges, object::ElfEditor& editor);

}  // namespace gpuship::slim
