#pragma once

#include <map>
#include <set>
#include <vector>

#include "formats/object/elf_editor.h"

namespace gpuship::slim {

// A fatbin or a bundle in a host file, and what is to take its place. That is never larger.
struct Container {
  std::uint64_t offset = 0;
  std::uint64_t old_size = 0;
  Splice content;
};

// What points at the containers of an ELF file. In a linked file, code can refer to an address
// without leaving a trace. So a container may move only if a wrapper leads to it, which is how the
// compiler refers to its own, and no relocation or exported symbol shows any other use.
class References {
 public:
  // `containers` are sorted.
  References(const object::ElfFile& elf, const std::vector<Container>& containers);

  bool can_move(const Container& container) const {
    return wrapped_.contains(container.offset) && !pinned_.contains(container.offset);
  }

  // Also gives its symbols their new size.
  void retarget(const Container& container, std::uint64_t offset, object::ElfEditor& editor) const;

 private:
  const Container* container_at(std::uint64_t offset) const;
  void pin(std::optional<std::uint64_t> offset);
  std::optional<std::uint64_t> offset_of(const Elf64_Sym& symbol, std::uint64_t addend) const;
  void read_relocations(const object::ElfSection& table);
  void read_packed_relocations(const object::ElfSection& table);
  void read_symbols(const object::ElfSection& table);

  const object::ElfFile& elf_;
  const std::vector<Container>& containers_;
  std::set<std::uint64_t> fields_;  // of wrappers
  std::set<std::uint64_t> wrapped_;
  std::set<std::uint64_t> pinned_;
  // By container: the file offsets of words that hold its address, and of its symbols.
  std::multimap<std::uint64_t, std::uint64_t> words_;
  std::multimap<std::uint64_t, std::uint64_t> symbols_;
};

}  // namespace gpuship::slim
