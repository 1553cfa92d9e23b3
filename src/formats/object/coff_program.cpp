#include <algorithm>
#include <array>
#include <memory>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "formats/object/program.h"

namespace gpuship::object {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t kPeHeaderPointer = 0x3C;
constexpr std::uint16_t kAmd64 = 0x8664;
constexpr std::uint16_t kArm64 = 0xAA64;
constexpr std::uint16_t kArm64Ec = 0xA641;
constexpr std::uint16_t kPe32Plus = 0x20B;
// Objects built with /bigobj start with this, and have wider counts and symbols.
constexpr std::string_view kBigObject = "\0\0\xFF\xFF\2\0"sv;

struct FileHeader {
  std::uint16_t machine, sections;
  std::uint32_t time, symbols_offset, symbols;
  std::uint16_t optional_size, characteristics;
};

struct SectionHeader {
  std::array<char, 8> name;
  std::uint32_t virtual_size, address, raw_size, raw_offset, relocations_offset, lines_offset;
  std::uint16_t relocations, lines;
  std::uint32_t characteristics;
};

struct [[gnu::packed]] Relocation {
  std::uint32_t offset, symbol;
  std::uint16_t type;
};

struct ImportTable {
  std::uint64_t directory, entry_size, name_field, lookups_field;
};
constexpr ImportTable kImports{1, 20, 12, 0};
constexpr ImportTable kDelayedImports{13, 32, 4, 16};
// Stands in for the table of lookups, which some linkers leave out.
constexpr std::uint64_t kAddressesField = 16;

struct ImportedDll {
  std::string name;
  std::uint32_t lookups = 0;
};

std::string_view uncut_name(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kCut = {
      {{".nv_fatb", ".nv_fatbin"},
       {".nvFatBi", ".nvFatBinSegment"},
       {"__nv_rel", "__nv_relfatbin"},
       {".hip_fat", ".hip_fatbin"},
       {".hipFatB", ".hipFatBinSegment"},
       {".kpackrf", ".rocm_kpack_ref"}}};
  for (const auto& [cut, whole] : kCut) {
    if (name == cut) return whole;
  }
  return name;
}

class CoffFile {
 public:
  explicit CoffFile(Bytes file) : file_(file), image_(is_pe(file)) {
    if (file.starts_with(kBigObject)) {
      read_big_header();
    } else {
      read_header(image_ ? file.read<std::uint32_t>(kPeHeaderPointer, "the PE header") + 4ULL : 0);
    }
    if (!symbols_.empty()) {
      const Bytes rest =
          file.from(symbols_.origin() - file.origin() + symbols_.size(), "the string table");
      strings_ = rest.slice(0, rest.read<std::uint32_t>(0, "the string table"), "the string table");
    }
  }

  Program describe() const {
    constexpr std::uint16_t kDll = 0x2000;
    Program program{.kind = Program::Kind::object, .windows = true};
    if (image_)
      program.kind =
          (characteristics_ & kDll) != 0 ? Program::Kind::library : Program::Kind::executable;
    program.cpu = fmt::format("machine-{:#x}", machine_);
    if (machine_ == kAmd64) program.cpu = "x86-64";
    if (machine_ == kArm64 || machine_ == kArm64Ec) program.cpu = "aarch64";
    for (std::size_t index = 0; index < section_count(); ++index) {
      const std::string_view name = section_name(index);
      const bool data = !name.starts_with(".debug") && name != ".reloc" && name != ".pdata";
      program.sections.push_back(
          {name, content(index), data, name == ".rdata" || name == ".idata"});
    }
    if (image_) {
      for (ImportedDll& dll : imports(kImports)) program.needed.push_back(std::move(dll.name));
      for (ImportedDll& dll : imports(kDelayedImports))
        program.delayed.push_back(std::move(dll.name));
    }
    return program;
  }

  std::vector<VersionNeed> version_needs() const {
    std::vector<VersionNeed> needs;
    for (ImportedDll& dll : all_imports()) needs.push_back({std::move(dll.name)});
    return needs;
  }

  // One that goes by its ordinal is called "#12".
  Symbols symbols() const {
    Symbols symbols;
    if (!is_wide()) return symbols;
    std::uint64_t allowance = 2 * file_.size();
    add_imports(symbols, allowance);
    add_exports(symbols, allowance);
    symbols.finish();
    return symbols;
  }

  std::vector<std::optional<std::uint64_t>> follow_pointers(
      std::size_t index, const std::vector<std::uint64_t>& fields) const {
    const SectionHeader header = section(index);
    std::unordered_map<std::uint64_t, std::uint32_t> symbol_at;
    const Bytes table = file_.table(header.relocations_offset, header.relocations,
                                    sizeof(Relocation), "a relocation table");
    for (std::uint64_t at = 0; at < table.size(); at += sizeof(Relocation)) {
      const auto relocation = table.read<Relocation>(at, "a relocation");
      symbol_at[std::uint64_t{relocation.offset}] = relocation.symbol;
    }
    std::vector<std::optional<std::uint64_t>> targets;
    for (const std::uint64_t field : fields) {
      const auto written = content(index).read<std::uint64_t>(field, "a pointer");
      if (image_) {
        constexpr std::uint64_t kImageBase = 24;
        targets.push_back(
            offset_of(written - optional_.read<std::uint64_t>(kImageBase, "the image base")));
      } else {
        const auto symbol = symbol_at.find(field);
        targets.push_back(symbol == symbol_at.end() ? std::nullopt
                                                    : symbol_offset(symbol->second, written));
      }
    }
    return targets;
  }

 private:
  void read_header(std::uint64_t offset) {
    const auto header = file_.read<FileHeader>(offset, "the COFF header");
    machine_ = header.machine;
    characteristics_ = header.characteristics;
    optional_ =
        file_.slice(offset + sizeof(header), header.optional_size, "the PE optional header");
    read_tables(offset + sizeof(header) + optional_.size(), header.sections, header.symbols_offset,
                header.symbols);
  }

  void read_big_header() {
    const auto word = [&](std::uint64_t offset) {
      return file_.read<std::uint32_t>(offset, "the COFF header");
    };
    machine_ = file_.read<std::uint16_t>(6, "the COFF header");
    symbol_size_ = 20;
    read_tables(56, word(44), word(48), word(52));
  }

  void read_tables(std::uint64_t offset, std::uint64_t sections, std::uint64_t symbols_offset,
                   std::uint64_t symbols) {
    sections_ = file_.table(offset, sections, sizeof(SectionHeader), "the section table");
    if (symbols_offset != 0)
      symbols_ = file_.table(symbols_offset, symbols, symbol_size_, "the symbol table");
  }

  std::size_t section_count() const { return sections_.size() / sizeof(SectionHeader); }
  SectionHeader section(std::size_t index) const {
    return sections_.read<SectionHeader>(index * sizeof(SectionHeader), "a section header");
  }

  std::string_view section_name(std::size_t index) const {
    std::string_view name = sections_.slice(index * sizeof(SectionHeader), 8, "a name").text();
    name = name.substr(0, name.find('\0'));
    const auto offset = name.starts_with('/') ? parse_number(name.substr(1)) : std::nullopt;
    if (!offset || strings_.empty()) return uncut_name(name);
    constexpr std::uint64_t kLongestName = 512;
    name = strings_.from(*offset, "a section name").first(kLongestName).text();
    return name.substr(0, name.find('\0'));
  }

  Bytes content(std::size_t index) const {
    const SectionHeader header = section(index);
    if (header.raw_offset == 0) return {};
    const Bytes raw = file_.slice(header.raw_offset, header.raw_size,
                                  fmt::format("section {}", section_name(index)));
    // In a program the raw size is padded.
    return image_ && header.virtual_size != 0 ? raw.first(header.virtual_size) : raw;
  }

  std::optional<std::uint64_t> offset_of(std::uint64_t address) const {
    for (std::size_t index = 0; index < section_count(); ++index) {
      const SectionHeader header = section(index);
      if (address - header.address < header.raw_size)
        return header.raw_offset + (address - header.address);
    }
    return std::nullopt;
  }

  std::optional<std::uint64_t> symbol_offset(std::uint64_t index, std::uint64_t addend) const {
    const Bytes symbol = symbols_.slice(index * symbol_size_, symbol_size_, "a symbol");
    const std::int64_t number = symbol_size_ == 20 ? symbol.read<std::int32_t>(12, "a symbol")
                                                   : symbol.read<std::uint16_t>(12, "a symbol");
    if (number <= 0 || std::cmp_greater(number, section_count())) return std::nullopt;
    return section(number - 1).raw_offset + addend + symbol.read<std::uint32_t>(8, "a symbol");
  }

  // The address and the size of one of the tables that the optional header lists.
  std::pair<std::uint32_t, std::uint32_t> directory(std::uint64_t index) const {
    const std::uint64_t at = (is_wide() ? 112 : 96) + (8 * index);
    if (!optional_.holds(at, 8)) return {};
    return {optional_.read<std::uint32_t>(at, "a table's address"),
            optional_.read<std::uint32_t>(at + 4, "a table's size")};
  }

  bool is_wide() const {
    return optional_.read<std::uint16_t>(0, "the PE optional header") == kPe32Plus;
  }

  Bytes at_address(std::uint64_t address, std::string_view what) const {
    const auto offset = offset_of(address);
    if (!offset) throw InputError("{} is at address {:#x}, in no section", what, address);
    return file_.from(*offset, what);
  }

  std::vector<ImportedDll> imports(const ImportTable& layout) const {
    constexpr std::size_t kMostImports = 1000;
    constexpr std::uint64_t kLongestName = 512;
    const auto table = offset_of(directory(layout.directory).first);
    std::vector<ImportedDll> dlls;
    while (table && dlls.size() < kMostImports) {
      const auto field = [&](std::uint64_t at) {
        return file_.read<std::uint32_t>(*table + (dlls.size() * layout.entry_size) + at,
                                         "an import");
      };
      const auto name = offset_of(field(layout.name_field));
      if (!name) break;
      const std::uint32_t lookups = field(layout.lookups_field);
      dlls.push_back(
          {std::string(
               file_.from(*name, "an import").first(kLongestName).c_string(0, "an import's name")),
           lookups != 0 ? lookups : field(kAddressesField)});
    }
    return dlls;
  }

  std::vector<ImportedDll> all_imports() const {
    std::vector<ImportedDll> dlls = imports(kImports);
    std::ranges::move(imports(kDelayedImports), std::back_inserter(dlls));
    return dlls;
  }

  // Entries may share a name, so without `allowance` a small file could fill the memory.
  static std::string_view symbol_name(Bytes start, std::uint64_t& allowance) {
    const std::string_view name = start.c_string(0, "a symbol's name");
    const std::uint64_t cost = name.size() + sizeof(std::uint32_t);
    if (cost > allowance) throw InputError("the names of its symbols overlap: corrupt");
    allowance -= cost;
    return name;
  }

  void add_imports(Symbols& symbols, std::uint64_t& allowance) const {
    constexpr std::uint64_t kByOrdinal = 1ULL << 63;
    constexpr std::uint64_t kHintBytes = 2;
    std::uint32_t need = 0;
    for (const ImportedDll& dll : all_imports()) {
      const Bytes table = at_address(dll.lookups, "a table of imports");
      for (std::uint64_t at = 0;; at += sizeof(std::uint64_t)) {
        const auto entry = table.read<std::uint64_t>(at, "an import");
        if (entry == 0) break;
        const std::string ordinal = fmt::format("#{}", entry & UINT16_MAX) + '\0';
        const Bytes name = (entry & kByOrdinal) != 0
                               ? Bytes(ordinal)
                               : at_address(entry + kHintBytes, "an import's name");
        symbols.imports.push_back({std::string(symbol_name(name, allowance)), need});
      }
      ++need;
    }
  }

  void add_exports(Symbols& symbols, std::uint64_t& allowance) const {
    struct Exports {
      std::uint32_t flags, time, version, name, first_ordinal, functions, names, functions_address,
          names_address;
    };
    constexpr std::string_view kWhat = "the table of exports";
    if (directory(0).first == 0) return;
    const auto table = at_address(directory(0).first, kWhat).read<Exports>(0, kWhat);
    const auto each_address = [&](std::uint32_t start, std::uint32_t count, const auto& visit) {
      if (count == 0) return;
      const Bytes list = at_address(start, kWhat).table(0, count, sizeof(start), kWhat);
      for (std::uint64_t index = 0; index < count; ++index)
        visit(index, list.read<std::uint32_t>(index * sizeof(start), kWhat));
    };
    each_address(table.functions_address, table.functions, [&](auto index, auto address) {
      if (address != 0) symbols.add_export(fmt::format("#{}", table.first_ordinal + index));
    });
    each_address(table.names_address, table.names, [&](auto /*index*/, auto address) {
      symbols.add_export(symbol_name(at_address(address, "an export's name"), allowance));
    });
  }

  Bytes file_;
  bool image_;
  std::uint16_t machine_ = 0;
  std::uint16_t characteristics_ = 0;
  std::uint64_t symbol_size_ = 18;
  Bytes optional_, sections_, symbols_, strings_;
};

}  // namespace

bool is_pe(Bytes start) {
  if (!start.starts_with("MZ") || !start.holds(kPeHeaderPointer, 4)) return false;
  const auto offset = start.read<std::uint32_t>(kPeHeaderPointer, "the PE header");
  return start.holds(offset, 4) && start.from(offset, "the PE header").starts_with("PE\0\0"sv);
}

// COFF has no magic, so a first section with a plausible name has to stand in for one.
bool is_coff(Bytes start) {
  constexpr std::string_view kBigObjectClass = "\xC7\xA1\xBA\xD1\xEE\xBA\xA9\x4B";
  if (!start.holds(0, sizeof(FileHeader) + sizeof(SectionHeader))) return false;
  if (start.starts_with(kBigObject)) return start.from(12, "a header").starts_with(kBigObjectClass);
  const auto header = start.read<FileHeader>(0, "the COFF header");
  const std::string_view name = start.slice(sizeof(header), 2, "a section name").text();
  return (header.machine == kAmd64 || header.machine == kArm64 || header.machine == kArm64Ec) &&
         header.optional_size == 0 && header.sections > 0 && contains("./_", name.substr(0, 1)) &&
         (is_alphanumeric(name[1]) || name[1] == '_');
}

Program read_coff_program(Bytes file) {
  const auto coff = std::make_shared<const CoffFile>(file);
  Program program = coff->describe();
  program.follow_pointers = [coff](std::size_t section, const std::vector<std::uint64_t>& fields) {
    return coff->follow_pointers(section, fields);
  };
  program.version_needs = [coff] { return coff->version_needs(); };
  program.symbols = [coff] { return coff->symbols(); };
  return program;
}

}  // namespace gpuship::object
