#include "formats/amd/code_object.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "formats/amd/msgpack.h"
#include "formats/amd/stub.h"
#include "formats/object/elf.h"

namespace gpuship::amd {
namespace {

using object::ElfFile;

constexpr unsigned kHsaAbi = 64;
constexpr unsigned kNewestVersion = 6;
constexpr std::uint32_t kMetadataNote = 32;
constexpr unsigned kVersion2Kernel = 10;  // STT_AMDGPU_HSA_KERNEL

// By EF_AMDGPU_MACH, from 0x20 on. A chip that is not here is named by the object's metadata.
constexpr unsigned kFirstMachine = 0x20;
constexpr std::array<std::string_view, 64> kChips = {"600",
                                                     "601",
                                                     "700",
                                                     "701",
                                                     "702",
                                                     "703",
                                                     "704",
                                                     "",
                                                     "801",
                                                     "802",
                                                     "803",
                                                     "810",
                                                     "900",
                                                     "902",
                                                     "904",
                                                     "906",
                                                     "908",
                                                     "909",
                                                     "90c",
                                                     "1010",
                                                     "1011",
                                                     "1012",
                                                     "1030",
                                                     "1031",
                                                     "1032",
                                                     "1033",
                                                     "602",
                                                     "705",
                                                     "805",
                                                     "1035",
                                                     "1034",
                                                     "90a",
                                                     "940",
                                                     "1100",
                                                     "1013",
                                                     "1150",
                                                     "1103",
                                                     "1036",
                                                     "1101",
                                                     "1102",
                                                     "1200",
                                                     "1250",
                                                     "1151",
                                                     "941",
                                                     "942",
                                                     "",
                                                     "1201",
                                                     "950",
                                                     "",
                                                     "9-generic",
                                                     "10-1-generic",
                                                     "10-3-generic",
                                                     "11-generic",
                                                     "1152",
                                                     "",
                                                     "",
                                                     "1153",
                                                     "12-generic",
                                                     "1251",
                                                     "12-5-generic",
                                                     "",
                                                     "",
                                                     "",
                                                     "9-4-generic"};

// Two bits from version 4: not applicable, any, off, on.
Feature feature(std::uint32_t bits) {
  if (bits < 2) return Feature::any;
  return bits == 2 ? Feature::off : Feature::on;
}

void read_metadata(Bytes note, Code& code) {
  std::unordered_map<std::string_view, Kernel*> by_name;
  for (Kernel& kernel : code.kernels) by_name[kernel.name] = &kernel;
  // Keys come in any order, so each kernel's figures wait for its name.
  std::map<std::size_t, std::pair<Kernel*, Kernel>> entries;
  walk_msgpack(note, [&](const std::vector<Step>& path, const Scalar& value) {
    if (path.size() == 1 && path[0].key == "amdhsa.target" && code.target.chip.empty()) {
      const std::size_t start = std::min(value.text.find("gfx"), value.text.size());
      code.target = parse_target_id(value.text.substr(start)).value_or(code.target);
    }
    if (path.size() != 3 || path[0].key != "amdhsa.kernels") return;
    auto& [kernel, figures] = entries[path[1].index];
    const std::string& key = path[2].key;
    const auto number = static_cast<std::uint32_t>(value.number.value_or(0));
    std::string_view symbol = value.text;
    if (key == ".symbol" && strip_suffix(symbol, ".kd") && by_name.contains(symbol))
      kernel = by_name[symbol];
    if (key == ".vgpr_count") figures.registers = number;
    if (key == ".sgpr_count") figures.scalar_registers = number;
    if (key == ".group_segment_fixed_size") figures.shared_bytes = number;
    if (key == ".private_segment_fixed_size") figures.scratch_bytes = number;
    if (key == ".vgpr_spill_count" || key == ".sgpr_spill_count")
      figures.spills = figures.spills.value_or(0) + number;
  });
  for (auto& [index, entry] : entries) {
    auto& [kernel, figures] = entry;
    if (kernel == nullptr) continue;
    kernel->registers = figures.registers;
    kernel->scalar_registers = figures.scalar_registers;
    kernel->shared_bytes = figures.shared_bytes;
    kernel->scratch_bytes = figures.scratch_bytes;
    kernel->spills = figures.spills;
  }
}

Bytes instructions_of(const ElfFile& elf, const Elf64_Sym& function) {
  if (ELF64_ST_TYPE(function.st_info) != STT_FUNC || function.st_shndx >= elf.sections().size())
    return {};
  const object::ElfSection& section = elf.sections()[function.st_shndx];
  const Bytes text = elf.content(section);
  const std::uint64_t start = function.st_value - section.header.sh_addr;
  return text.holds(start, function.st_size) ? text.slice(start, function.st_size, "") : Bytes();
}

// A kernel is a function with a descriptor named <function>.kd.
std::vector<Kernel> read_kernels(const ElfFile& elf, std::string_view chip) {
  const object::ElfSection* table = elf.find_type(SHT_DYNSYM);
  if (table == nullptr) table = elf.find_type(SHT_SYMTAB);
  if (table == nullptr) throw InputError("it is corrupt: the code object has no symbol table");
  std::unordered_map<std::string_view, Elf64_Sym> entries;
  std::vector<Kernel> kernels;
  for (const object::ElfSymbol& symbol : elf.symbols(*table)) {
    std::string_view name = symbol.name;
    if (!symbol.defined()) continue;
    if (strip_suffix(name, ".kd") || ELF64_ST_TYPE(symbol.entry.st_info) == kVersion2Kernel)
      kernels.push_back({name});
    entries[symbol.name] = symbol.entry;
  }
  for (Kernel& kernel : kernels) {
    const auto function = entries.find(kernel.name);
    if (function == entries.end()) continue;
    kernel.code_bytes = function->second.st_size;
    const Bytes code = instructions_of(elf, function->second);
    kernel.body = machine_code_body(code, chip);
    kernel.start = code.empty() ? 0 : code.origin() - elf.bytes().origin();
    kernel.length = code.size();
  }
  std::ranges::sort(kernels, {}, &Kernel::name);
  return kernels;
}

}  // namespace

bool is_code_object(Bytes start) {
  return start.starts_with(object::kElf64Magic) && start.holds(0, sizeof(Elf64_Ehdr)) &&
         start.read<Elf64_Ehdr>(0, "the ELF header").e_machine == EM_AMDGPU;
}

Image describe_code_object(Bytes start) {
  if (!is_code_object(start)) throw InputError("it is corrupt: it has no AMDGPU ELF header");
  const auto header = start.read<Elf64_Ehdr>(0, "the ELF header");
  Image image{.kind = ImageKind::amdgpu, .code_object_version = header.e_ident[EI_ABIVERSION] + 2U};
  const unsigned machine = (header.e_flags & 0xFFU) - kFirstMachine;
  if (machine < kChips.size() && !kChips.at(machine).empty())
    image.target.chip = fmt::format("gfx{}", kChips.at(machine));
  if (image.code_object_version >= 4) {
    image.target.xnack = feature((header.e_flags >> 8U) & 3U);
    image.target.sramecc = feature((header.e_flags >> 10U) & 3U);
  } else {
    // Earlier versions have one bit for each, and no "any". Off is left unsaid, as a chip may lack
    // the feature.
    if ((header.e_flags & 0x100U) != 0) image.target.xnack = Feature::on;
    if ((header.e_flags & 0x200U) != 0) image.target.sramecc = Feature::on;
  }
  if (header.e_ident[EI_OSABI] != kHsaAbi) {
    image.not_understood = "a code object for a runtime other than HSA";
  } else if (image.code_object_version > kNewestVersion) {
    image.not_understood =
        fmt::format("a code object of unknown version {}", image.code_object_version);
  }
  return image;
}

Code read_code_object(Bytes object, bool figures) {
  const Image described = describe_code_object(object);
  const ElfFile elf(object);
  Code code{.target = described.target,
            .kernels = read_kernels(elf, described.target.chip),
            .code_object_version = described.code_object_version};
  for (const object::ElfSection& section : elf.sections()) {
    elf.content(section);  // throws if it is not all there
    if (section.header.sh_type != SHT_NOTE || (!figures && !code.target.chip.empty())) continue;
    for (const object::ElfNote& note : elf.notes(section)) {
      if (note.owner == "AMDGPU" && note.type == kMetadataNote) read_metadata(note.content, code);
    }
  }
  return code;
}

bool exports_kernel(Bytes object) {
  const ElfFile elf(object);
  const object::ElfSection* names = elf.find(".dynstr");
  return names != nullptr && contains(elf.content(*names).text(), {".kd\0", 4});
}

Code read_spirv(Bytes module) {
  constexpr std::uint64_t kHeaderBytes = 20;
  constexpr std::uint32_t kEntryPoint = 15;
  constexpr std::uint32_t kKernelModel = 6;
  if (!module.starts_with(kSpirvMagic)) throw InputError("it is corrupt: it has no SPIR-V header");
  Code code;
  for (Bytes rest = module.from(kHeaderBytes, "the SPIR-V header"); !rest.empty();) {
    const auto word = rest.read<std::uint32_t>(0, "a SPIR-V instruction");
    const Bytes instruction = rest.table(0, word >> 16U, 4, "a SPIR-V instruction");
    if (instruction.empty())
      throw InputError("the SPIR-V is corrupt at offset {:#x}", rest.origin());
    if ((word & 0xFFFFU) == kEntryPoint &&
        instruction.read<std::uint32_t>(4, "an entry point") == kKernelModel) {
      code.kernels.push_back({instruction.c_string(12, "a kernel's name")});
    }
    rest = rest.from(instruction.size(), "a SPIR-V instruction");
  }
  return code;
}

}  // namespace gpuship::amd
