#include "formats/object/elf_symbols.h"

#include <map>

#include "base/error.h"

namespace gpuship::object {
namespace {

constexpr std::uint16_t kHiddenVersion = 0x8000;
constexpr std::uint64_t kLongestVersionName = 1024;

using Numbers = std::map<std::uint16_t, std::uint32_t>;  // from .gnu.version to an index

// A table of entries that each give the distance to the next.
class VersionTable {
 public:
  VersionTable(const ElfFile& elf, std::uint32_t type) {
    const ElfSection* section = elf.find_type(type);
    if (section == nullptr) return;
    entries_ = elf.content(*section);
    names_ = elf.content(elf.section_at(section->header.sh_link, "the table of version names"));
  }

  bool empty() const { return entries_.empty(); }

  template <typename Entry>
  Entry read(std::uint64_t offset) {
    // Chains may share entries, and a symbol has only 15 bits for its version.
    if (++reads_ > 4 * kHiddenVersion)
      throw InputError("the table of symbol versions is corrupt: it has too many entries");
    return entries_.read<Entry>(offset, "a symbol version");
  }

  std::string name(std::uint64_t offset) const {
    constexpr std::string_view kWhat = "the name of a symbol version";
    return std::string(names_.from(offset, kWhat).first(kLongestVersionName).c_string(0, kWhat));
  }

 private:
  Bytes entries_;
  Bytes names_;
  unsigned reads_ = 0;
};

std::vector<VersionNeed> read_needs(const ElfFile& elf, Numbers& numbers) {
  VersionTable table(elf, SHT_GNU_verneed);
  std::vector<VersionNeed> needs;
  for (std::uint64_t at = 0; !table.empty();) {
    const auto library = table.read<Elf64_Verneed>(at);
    for (std::uint64_t inner = at + library.vn_aux; library.vn_cnt > 0;) {
      const auto version = table.read<Elf64_Vernaux>(inner);
      numbers[version.vna_other & ~kHiddenVersion] = static_cast<std::uint32_t>(needs.size());
      needs.push_back({table.name(library.vn_file), table.name(version.vna_name),
                       (version.vna_flags & VER_FLG_WEAK) != 0});
      if (version.vna_next == 0) break;
      inner += version.vna_next;
    }
    if (library.vn_next == 0) break;
    at += library.vn_next;
  }
  return needs;
}

std::vector<std::string> read_definitions(const ElfFile& elf, Numbers& numbers) {
  VersionTable table(elf, SHT_GNU_verdef);
  std::vector<std::string> versions;
  std::vector<std::string> base;
  for (std::uint64_t at = 0; !table.empty();) {
    const auto entry = table.read<Elf64_Verdef>(at);
    std::string name = table.name(table.read<Elf64_Verdaux>(at + entry.vd_aux).vda_name);
    // The first entry only names the file, and its symbols have no version.
    if ((entry.vd_flags & VER_FLG_BASE) != 0) {
      base.push_back(std::move(name));
    } else {
      numbers[entry.vd_ndx] = static_cast<std::uint32_t>(versions.size());
      versions.push_back(std::move(name));
    }
    if (entry.vd_next == 0) break;
    at += entry.vd_next;
  }
  versions.insert(versions.end(), base.begin(), base.end());
  return versions;
}

// Linkers leave undefined symbols behind that nothing refers to, and ld.so looks up none of those.
// These are in the order in which it comes to them.
std::vector<std::size_t> relocated_symbols(const ElfFile& elf, std::size_t count) {
  std::vector<std::size_t> relocated;
  std::vector<bool> seen(count);
  std::uint64_t total = 0;
  for (const ElfSection& table : elf.sections()) {
    if (table.header.sh_type != SHT_RELA || (table.header.sh_flags & SHF_ALLOC) == 0) continue;
    const Bytes entries = elf.content(table);
    total += entries.size();
    if (total > elf.bytes().size()) throw InputError("the relocation tables overlap: corrupt");
    for (std::uint64_t at = 0; entries.holds(at, sizeof(Elf64_Rela)); at += sizeof(Elf64_Rela)) {
      const std::uint64_t symbol = ELF64_R_SYM(entries.read<Elf64_Rela>(at, "a relocation").r_info);
      if (symbol == 0 || symbol >= count || seen[symbol]) continue;
      seen[symbol] = true;
      relocated.push_back(symbol);
    }
  }
  return relocated;
}

bool is_shared(const Elf64_Sym& entry) {
  const unsigned visibility = ELF64_ST_VISIBILITY(entry.st_other);
  return ELF64_ST_BIND(entry.st_info) != STB_LOCAL && visibility != STV_HIDDEN &&
         visibility != STV_INTERNAL;
}

std::uint32_t index_for(std::uint16_t number, const Numbers& numbers) {
  const auto found = numbers.find(number & ~kHiddenVersion);
  return found == numbers.end() ? Symbols::kNone : found->second;
}

}  // namespace

std::vector<VersionNeed> read_version_needs(const ElfFile& elf) {
  Numbers numbers;
  return read_needs(elf, numbers);
}

Symbols read_symbols(const ElfFile& elf) {
  const ElfSection* table = elf.find_type(SHT_DYNSYM);
  if (table == nullptr) return {};
  Numbers needed;
  Numbers defined;
  read_needs(elf, needed);
  Symbols symbols;
  symbols.versions = read_definitions(elf, defined);
  const ElfSection* versions = elf.find_type(SHT_GNU_versym);
  const Bytes numbers = versions == nullptr ? Bytes() : elf.content(*versions);
  const std::vector<ElfSymbol> entries = elf.symbols(*table);
  const auto number_of = [&](std::size_t index) -> std::uint16_t {
    return numbers.empty() ? 0 : numbers.read<std::uint16_t>(2 * index, "a symbol's version");
  };
  for (std::size_t index = 1; index < entries.size(); ++index) {
    if (!entries[index].defined() || !is_shared(entries[index].entry)) continue;
    const std::uint16_t number = number_of(index);
    symbols.add_export(entries[index].name, index_for(number, defined),
                       (number & kHiddenVersion) != 0);
  }
  for (const std::size_t index : relocated_symbols(elf, entries.size())) {
    const auto& [name, entry] = entries[index];
    if (!entries[index].defined() && is_shared(entry) && ELF64_ST_BIND(entry.st_info) != STB_WEAK)
      symbols.imports.push_back({std::string(name), index_for(number_of(index), needed)});
  }
  symbols.finish();
  return symbols;
}

}  // namespace gpuship::object
