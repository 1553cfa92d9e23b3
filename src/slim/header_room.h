#pragma once

#include <optional>

#include "formats/object/elf_editor.h"

// The program headers must follow the ELF header, or `strip` and old kernels go wrong. To let them
// grow, the loader's tables behind them move away, which only it knows the addresses of.
namespace gpuship::slim {

struct Block {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  // Behind the last section of its own segment, where patchelf leaves some.
  std::optional<std::uint64_t> room_nearby;
  std::uint64_t nearby_address = 0;

  std::uint64_t size() const { return end - start; }
};

// A moved block must keep its offset modulo this.
inline constexpr std::uint64_t kBlockAlignment = 64;

// What stands in the way of that many program headers. Nothing if some of it cannot move.
std::optional<Block> block_in_the_way(const object::ElfFile& elf, std::size_t headers);

// Moves the block to `offset`, which is loaded at `address`, and the headers to the front.
void make_room(Block block, std::uint64_t offset, std::uint64_t address, object::ElfEditor& editor);

}  // namespace gpuship::slim
