#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace gpuship::object {

inline constexpr std::string_view kElfMagic = ELFMAG;
// The magic, 64-bit, little-endian, version 1.
inline constexpr std::string_view kElf64Magic = ELFMAG "\2\1\1";

struct ElfSection {
  std::string_view name;
  Elf64_Shdr header{};
};

struct ElfSymbol {
  std::string_view name;
  Elf64_Sym entry{};

  bool defined() const { return entry.st_shndx != SHN_UNDEF; }
};

struct ElfNote {
  std::string_view owner;
  std::uint32_t type = 0;
  Bytes content;
};

// A 64-bit little-endian ELF file, host or device. Section contents are checked when asked for.
class ElfFile {
 public:
  explicit ElfFile(Bytes bytes);

  Bytes bytes() const { return bytes_; }
  const Elf64_Ehdr& header() const { return header_; }
  const std::vector<ElfSection>& sections() const { return sections_; }
  const std::vector<Elf64_Phdr>& segments() const { return segments_; }

  const ElfSection* find(std::string_view name) const;
  const ElfSection* find_type(std::uint32_t type) const;
  const ElfSection& section_at(std::uint64_t index, std::string_view what) const;
  bool takes_file_space(const Elf64_Shdr& section) const;
  Bytes content(const ElfSection& section) const;

  std::vector<ElfSymbol> symbols(const ElfSection& table) const;
  std::vector<ElfNote> notes(const ElfSection& section) const;
  // The values of the dynamic entries with a tag such as DT_NEEDED, in order.
  std::vector<std::string_view> dynamic_strings(std::int64_t tag) const;
  std::optional<std::uint64_t> offset_of_address(std::uint64_t address) const;
  // The length of the file, for one that is followed by other data.
  std::uint64_t extent() const;
  // What ld.so would stumble over in its program headers, if anything.
  std::string why_unloadable() const;

 private:
  void read_sections();
  void read_segments();

  Bytes bytes_;
  Elf64_Ehdr header_;
  std::vector<ElfSection> sections_;
  std::vector<Elf64_Phdr> segments_;
};

}  // namespace gpuship::object
