#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/splice.h"
#include "formats/object/elf.h"

namespace gpuship::object {

// Changes an ELF file without copying it. Until finish(), every offset is one of the old file.
// Whatever cannot be done throws InputError.
class ElfEditor {
 public:
  explicit ElfEditor(const ElfFile& elf);

  void overwrite(std::uint64_t offset, Splice content);
  template <typename Value>
  void poke(std::uint64_t offset, const Value& value) {
    overwrite(offset, Splice::of(value));
  }
  // With what was overwritten so far.
  Splice read(std::uint64_t offset, std::uint64_t length);

  // Takes bytes out of the file. Headers are brought in line, but sizes are the caller's to fix.
  void cut(std::uint64_t offset, std::uint64_t length);
  // Cuts as much as leaves all that follows aligned.
  void cut_keeping_alignment(std::uint64_t offset, std::uint64_t length);

  // For the sh_name of a new section.
  Elf64_Word add_name(std::string_view name);
  // These come first in the new section table, and all that refers to the others is renumbered.
  void add_first_sections(std::vector<Elf64_Shdr> first) { first_sections_ = std::move(first); }
  // Takes its header out of the table. Its bytes are the caller's to cut.
  void remove_section(std::size_t index);
  // Adds or replaces a section that is not loaded.
  void set_unloaded_section(std::string_view name, const Buffer& content);

  Splice finish();

  const ElfFile& old;
  Elf64_Ehdr header;
  std::vector<Elf64_Shdr> sections;
  std::vector<Elf64_Phdr> segments;

 private:
  std::uint64_t new_offset(std::uint64_t offset) const;
  std::uint64_t end_of_kept_parts() const;
  void renumber_symbols(const Elf64_Shdr& table, const std::vector<Elf64_Word>& numbers);
  void renumber_sections();

  Splice content_;
  std::map<std::uint64_t, Splice> patches_;
  std::map<std::uint64_t, std::uint64_t> cuts_;
  std::map<std::size_t, Splice> appended_;  // by section
  std::vector<Elf64_Shdr> first_sections_;
  std::set<std::size_t> removed_;
};

// True if the section takes up bytes of the file.
inline bool has_bytes(const Elf64_Shdr& section) {
  return section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL && section.sh_size > 0;
}

using Range = std::pair<std::uint64_t, std::uint64_t>;  // of file offsets, without its end
// Zeros these ranges, and cuts out as much as it can. Whatever else has bytes in them stays.
void cut_out(std::vector<Range> ranges, ElfEditor& editor);

// Throws InputError if a signature covers the file, or data follows what its headers describe.
void refuse_if_sealed(const ElfFile& elf);

// The header for what a section has from that file offset on.
Elf64_Shdr part_from(Elf64_Shdr section, std::uint64_t offset);

}  // namespace gpuship::object
