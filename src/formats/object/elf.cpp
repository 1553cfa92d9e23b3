#include "formats/object/elf.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/limits.h"

namespace gpuship::object {
namespace {

// Names may share bytes, so without a bound a small file could make us read for hours.
class StringTable {
 public:
  explicit StringTable(Bytes bytes)
      : bytes_(bytes), allowance_((64 * bytes.size()) + (64 * kMiB)) {}

  std::string_view at(std::uint64_t offset, std::string_view what) {
    const std::string_view name = bytes_.c_string(offset, what);
    if (name.size() > allowance_) {
      throw InputError("the string table at offset {:#x} is corrupt: its names overlap endlessly",
                       bytes_.origin());
    }
    allowance_ -= name.size();
    return name;
  }

 private:
  Bytes bytes_;
  std::uint64_t allowance_;
};

template <typename Entry>
std::vector<Entry> read_all(Bytes table, std::string_view what) {
  std::vector<Entry> entries;
  entries.reserve(table.size() / sizeof(Entry));
  for (std::uint64_t offset = 0; offset < table.size(); offset += sizeof(Entry)) {
    entries.push_back(table.read<Entry>(offset, what));
  }
  return entries;
}

void require_entry_size(std::uint64_t declared, std::uint64_t size, std::string_view what) {
  if (declared != size) {
    throw InputError("the ELF header is corrupt: {} are {} bytes, not {}", what, declared, size);
  }
}

}  // namespace

ElfFile::ElfFile(Bytes bytes)
    : bytes_(bytes), header_(bytes.read<Elf64_Ehdr>(0, "the ELF header")) {
  if (!bytes.starts_with(kElf64Magic)) throw InputError("is not a 64-bit little-endian ELF file");
  read_sections();
  read_segments();
}

void ElfFile::read_sections() {
  constexpr std::string_view kWhat = "the ELF section table";
  if (header_.e_shoff == 0) return;
  require_entry_size(header_.e_shentsize, sizeof(Elf64_Shdr), "section headers");
  // Counts too large for the ELF header are kept in section 0.
  const auto zero = bytes_.read<Elf64_Shdr>(header_.e_shoff, kWhat);
  const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : zero.sh_size;
  const std::uint64_t names = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : zero.sh_link;
  const Bytes table = bytes_.table(header_.e_shoff, count, sizeof(Elf64_Shdr), kWhat);
  sections_.reserve(count);
  for (const Elf64_Shdr& entry : read_all<Elf64_Shdr>(table, kWhat)) {
    sections_.push_back({.header = entry});
  }
  if (names == SHN_UNDEF) return;
  StringTable strings(content(section_at(names, "the table of section names")));
  for (ElfSection& section : sections_) {
    section.name = strings.at(section.header.sh_name, "a section name");
  }
}

void ElfFile::read_segments() {
  constexpr std::string_view kWhat = "the ELF program header table";
  if (header_.e_phnum == 0) return;
  require_entry_size(header_.e_phentsize, sizeof(Elf64_Phdr), "program headers");
  segments_ = read_all<Elf64_Phdr>(
      bytes_.table(header_.e_phoff, header_.e_phnum, sizeof(Elf64_Phdr), kWhat), kWhat);
}

const ElfSection* ElfFile::find(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found == sections_.end() ? nullptr : &*found;
}

const ElfSection* ElfFile::find_type(std::uint32_t type) const {
  const auto found =
      std::ranges::find(sections_, type, [](const ElfSection& s) { return s.header.sh_type; });
  return found == sections_.end() ? nullptr : &*found;
}

const ElfSection& ElfFile::section_at(std::uint64_t index, std::string_view what) const {
  if (index >= sections_.size()) {
    throw InputError("{} is said to be section {}, but there are only {}", what, index,
                     sections_.size());
  }
  return sections_[index];
}

bool ElfFile::takes_file_space(const Elf64_Shdr& section) const {
  // Relocatable cubins mark global, local and shared memory with types of their own.
  constexpr std::array kMemory = {SHT_LOPROC + 0x7, SHT_LOPROC + 0x9, SHT_LOPROC + 0xa,
                                  SHT_LOPROC + 0x15};
  return section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL && section.sh_size > 0 &&
         (header_.e_machine != EM_CUDA || std::ranges::count(kMemory, section.sh_type) == 0);
}

std::string ElfFile::why_unloadable() const {
  constexpr std::uint64_t kSmallestPage = 4 * kKiB;
  // A separate file of debug data keeps the program headers, and none of their bytes.
  const auto dynamic = std::ranges::find(segments_, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (dynamic == segments_.end() || dynamic->p_filesz == 0 ||
      (!sections_.empty() && find_type(SHT_DYNAMIC) == nullptr))
    return {};
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD) continue;
    if ((segment.p_vaddr - segment.p_offset) % kSmallestPage != 0)
      return fmt::format("its segment for address {:#x} starts at offset {:#x}, in mid-page",
                         segment.p_vaddr, segment.p_offset);
    if (segment.p_filesz > 0 && !bytes_.holds(segment.p_offset, segment.p_filesz))
      return fmt::format("its segment for address {:#x} ends past the file", segment.p_vaddr);
  }
  return offset_of_address(dynamic->p_vaddr) ? "" : "its dynamic section is in no segment";
}

Bytes ElfFile::content(const ElfSection& section) const {
  const Elf64_Shdr& header = section.header;
  if (!takes_file_space(header)) return {};
  if (bytes_.holds(header.sh_offset, header.sh_size)) {
    return bytes_.slice(header.sh_offset, header.sh_size, "");
  }
  return bytes_.slice(header.sh_offset, header.sh_size, fmt::format("section {}", section.name));
}

std::vector<ElfSymbol> ElfFile::symbols(const ElfSection& table) const {
  StringTable strings(content(section_at(table.header.sh_link, "the table of symbol names")));
  const std::vector<Elf64_Sym> entries = read_all<Elf64_Sym>(content(table), "a symbol");
  std::vector<ElfSymbol> symbols;
  symbols.reserve(entries.size());
  for (const Elf64_Sym& entry : entries) {
    symbols.push_back({strings.at(entry.st_name, "a symbol name"), entry});
  }
  return symbols;
}

std::vector<ElfNote> ElfFile::notes(const ElfSection& section) const {
  const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
  const Bytes bytes = content(section);
  std::vector<ElfNote> notes;
  for (std::uint64_t offset = 0; bytes.holds(offset, sizeof(Elf64_Nhdr));) {
    const auto header = bytes.read<Elf64_Nhdr>(offset, "a note");
    offset += sizeof(header);
    const std::string_view owner = bytes.slice(offset, header.n_namesz, "a note's owner").text();
    offset += padded(header.n_namesz);
    notes.push_back({owner.substr(0, owner.find('\0')), header.n_type,
                     bytes.slice(offset, header.n_descsz, "a note's content")});
    offset += padded(header.n_descsz);
  }
  return notes;
}

std::vector<std::string_view> ElfFile::dynamic_strings(std::int64_t tag) const {
  const ElfSection* dynamic = find_type(SHT_DYNAMIC);
  if (dynamic == nullptr) return {};
  StringTable strings(content(section_at(dynamic->header.sh_link, "the dynamic string table")));
  const Bytes entries = content(*dynamic);
  std::vector<std::string_view> names;
  for (std::uint64_t at = 0; entries.holds(at, sizeof(Elf64_Dyn)); at += sizeof(Elf64_Dyn)) {
    const auto entry = entries.read<Elf64_Dyn>(at, "a dynamic entry");
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == tag) names.push_back(strings.at(entry.d_un.d_val, "a dynamic string"));
  }
  return names;
}

std::optional<std::uint64_t> ElfFile::offset_of_address(std::uint64_t address) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
      return segment.p_offset + (address - segment.p_vaddr);
    }
  }
  return std::nullopt;
}

std::uint64_t ElfFile::extent() const {
  std::uint64_t end = std::max(std::uint64_t{sizeof(Elf64_Ehdr)},
                               header_.e_shoff + (sections_.size() * sizeof(Elf64_Shdr)));
  if (!segments_.empty())
    end = std::max(end, header_.e_phoff + (segments_.size() * sizeof(Elf64_Phdr)));
  for (const auto& [name, header] : sections_) {
    if (header.sh_type != SHT_NOBITS && header.sh_type < SHT_LOPROC &&
        bytes_.holds(header.sh_offset, header.sh_size)) {
      end = std::max(end, header.sh_offset + header.sh_size);
    }
  }
  return end;
}

}  // namespace gpuship::object
