#include "formats/nvidia/cubin.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "formats/nvidia/cubin_records.h"
#include "formats/nvidia/stub.h"
#include "formats/object/elf.h"

namespace gpuship::nvidia {
namespace {

using object::ElfFile;
using object::ElfSection;

constexpr unsigned kNewAbi = 8;
constexpr std::uint32_t kToolNote = 2000;

// The word that follows `marker`.
std::string_view word_after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + marker.size());
  return text.substr(0, text.find_first_of(std::string_view(" ,\0", 3)));
}

// ABI 8 keeps the toolkit, and the f of sm_100f, only in the text of a note.
void read_tool_note(const ElfFile& elf, Code& code) {
  const ElfSection* section = elf.find(".note.nv.tkinfo");
  if (section == nullptr) return;
  for (const object::ElfNote& note : elf.notes(*section)) {
    if (note.type != kToolNote) continue;
    const std::string_view text = note.content.text();
    code.toolkit = std::max(code.toolkit, Version::parse(word_after(text, "release ")));
    if (word_after(text, "-arch ") == fmt::format("sm_{}f", code.target.sm)) {
      code.target.variant = Variant::family;
    }
  }
}

std::vector<std::string_view> callees_of(const ElfFile& elf, const ElfSection* info,
                                         std::uint32_t kernel,
                                         const std::multimap<std::uint32_t, std::uint32_t>& calls,
                                         const std::vector<object::ElfSymbol>& symbols) {
  std::vector<std::string_view> names;
  const auto add = [&](std::uint32_t index) {
    names.push_back(index < symbols.size() ? symbols[index].name : "");
  };
  for_each_attribute(elf, info, [&](Attribute attribute, Bytes data) {
    for (std::uint64_t at = 0; attribute.id == kExternsAttribute && data.holds(at, 4); at += 4)
      add(data.read<std::uint32_t>(at, "a symbol index"));
  });
  for (auto [call, end] = calls.equal_range(kernel); call != end; ++call) add(call->second);
  return names;
}

std::vector<Kernel> read_kernels(const ElfFile& elf, unsigned sm,
                                 const std::vector<object::ElfSymbol>& symbols) {
  std::unordered_map<std::uint32_t, std::uint32_t> registers;
  for_each_attribute(elf, elf.find(".nv.info"), [&](Attribute attribute, Bytes data) {
    if (attribute.id != kRegistersAttribute) return;
    registers[data.read<std::uint32_t>(0, "a symbol index")] =
        data.read<std::uint32_t>(4, "a register count");
  });
  // By name: a symbol's own section index overflows in the largest cubins.
  std::unordered_map<std::string_view, const ElfSection*> text;
  std::unordered_map<std::uint32_t, const ElfSection*> info;  // by the section that it describes
  std::unordered_map<std::string_view, std::uint64_t> shared;
  for (const ElfSection& section : elf.sections()) {
    std::string_view name = section.name;
    if (strip_prefix(name, ".nv.shared.")) {
      shared[name] = section.header.sh_size;
    } else if (strip_prefix(name, ".text.")) {
      elf.content(section);  // throws if the code is not all there
      text[name] = &section;
    } else if (name.starts_with(".nv.info.")) {
      info[section.header.sh_info] = &section;
    }
  }
  // Unoptimised code is never as plain as a stub.
  const bool debug = elf.find(".nv_debug_info_reg_sass") != nullptr;
  std::multimap<std::uint32_t, std::uint32_t> calls;
  for_each_edge(elf, [&](GraphPart part, std::uint32_t caller, std::uint32_t callee) {
    if (part == GraphPart::calls) calls.emplace(caller, callee);
  });
  std::vector<Kernel> kernels;
  for (std::uint32_t index = 0; index < symbols.size(); ++index) {
    const object::ElfSymbol& symbol = symbols[index];
    if (!symbol.defined() || ELF64_ST_TYPE(symbol.entry.st_info) != STT_FUNC ||
        (symbol.entry.st_other & kKernelSymbol) == 0) {
      continue;
    }
    // Images carry no checksum, so this is what catches damage to the names.
    const auto code = text.find(symbol.name);
    if (code == text.end())
      throw InputError("it is corrupt: kernel {} has no code section", symbol.name);
    Kernel& kernel = kernels.emplace_back(Kernel{symbol.name, code->second->header.sh_size, {}, 0});
    kernel.start = code->second->header.sh_offset;
    kernel.length = code->second->header.sh_size;
    if (!debug) {
      kernel.body = machine_code_body(elf.content(*code->second), sm, [&] {
        const auto section = static_cast<std::uint32_t>(code->second - elf.sections().data());
        return callees_of(elf, info[section], index, calls, symbols);
      });
    }
    // Up to sm_89 the count is here too, and early toolkits write no attribute.
    if (const std::uint32_t count = code->second->header.sh_info >> 24U) kernel.registers = count;
    if (const auto count = registers.find(index); count != registers.end()) {
      kernel.registers = count->second;
    }
    if (const auto size = shared.find(symbol.name); size != shared.end()) {
      kernel.shared_bytes = size->second;
    }
  }
  return kernels;
}

}  // namespace

bool is_cubin(Bytes start) {
  return start.starts_with(object::kElf64Magic) && start.holds(0, sizeof(Elf64_Ehdr)) &&
         start.read<Elf64_Ehdr>(0, "the ELF header").e_machine == EM_CUDA;
}

Image describe_cubin(Bytes start) {
  if (!is_cubin(start)) throw InputError("it is corrupt: it has no 64-bit CUDA ELF header");
  const auto header = start.read<Elf64_Ehdr>(0, "the ELF header");
  Image image;
  image.kind = ImageKind::cubin;
  image.cubin_abi = header.e_ident[EI_ABIVERSION];
  bool specific = false;
  if (image.cubin_abi == kOldAbi) {
    image.target.sm = header.e_flags & 0xFFU;
    specific = (header.e_flags & 0x800U) != 0;
    constexpr unsigned kLargestToolkit = 9999;
    if (header.e_version > kLargestToolkit)
      throw InputError("the cubin's toolkit version is {}: corrupt", header.e_version);
    if (header.e_version > 1) image.toolkit = Version{header.e_version / 10, header.e_version % 10};
  } else if (image.cubin_abi == kNewAbi) {
    image.target.sm = (header.e_flags >> 8U) & 0xFFU;
    specific = (header.e_flags & 0x8U) != 0;
  } else {
    image.kind = ImageKind::unknown;
    image.not_understood = fmt::format("a cubin of unknown ABI {}", image.cubin_abi);
  }
  if (specific) image.target.variant = Variant::specific;
  return image;
}

Code read_cubin(Bytes cubin) {
  const Image described = describe_cubin(cubin);
  const ElfFile elf(cubin);
  Code code{described.target, described.toolkit};
  read_tool_note(elf, code);
  for_each_attribute(elf, elf.find(".nv.compat"), [&](Attribute attribute, Bytes /*data*/) {
    if (attribute.id == kSpecificAttribute && (attribute.value & 0xFFU) == 1) {
      code.target.variant = Variant::specific;
    }
  });
  const ElfSection* table = elf.find_type(SHT_SYMTAB);
  if (table == nullptr || table->name != ".symtab")
    throw InputError("it is corrupt: the cubin has no symbol table");
  const std::vector<object::ElfSymbol> symbols = elf.symbols(*table);
  code.kernels = read_kernels(elf, code.target.sm, symbols);
  for (const object::ElfSymbol& symbol : symbols) {
    if (ELF64_ST_BIND(symbol.entry.st_info) == STB_LOCAL) continue;
    (symbol.defined() ? code.linkage.defined : code.linkage.needed).push_back(symbol.name);
  }
  code.has_functions = std::ranges::any_of(symbols, [](const object::ElfSymbol& symbol) {
    return symbol.defined() && ELF64_ST_TYPE(symbol.entry.st_info) == STT_FUNC;
  });
  return code;
}

// Section names come first in a cubin, and only a kernel has a constant bank 0.
bool cubin_start_shows_kernel(Bytes start) {
  return is_cubin(start) && contains(start.text(), ".nv.constant0.");
}

}  // namespace gpuship::nvidia
