#pragma once

#include <cstdint>

#include "formats/object/elf.h"

// The attribute and call graph sections of a cubin. docs/nvidia.md has the fields we use.
namespace gpuship::nvidia {

// In EI_ABIVERSION.
inline constexpr unsigned kOldAbi = 7;

// In st_other.
inline constexpr unsigned kKernelSymbol = 0x10;
inline constexpr unsigned kSharedSymbol = 0x40;

inline constexpr std::uint8_t kSpecificAttribute = 0x09;
inline constexpr std::uint8_t kExternsAttribute = 0x0f;
inline constexpr std::uint8_t kRegisterLimitAttribute = 0x1b;
inline constexpr std::uint8_t kRegistersAttribute = 0x2f;

struct Attribute {
  std::uint8_t format, id;
  std::uint16_t value;
};

// Calls `visit(attribute, data)` for each record of .nv.info or .nv.compat.
template <typename Visit>
void for_each_attribute(const object::ElfFile& elf, const object::ElfSection* section,
                        const Visit& visit) {
  constexpr std::uint8_t kWithData = 4;
  if (section == nullptr) return;
  for (Bytes rest = elf.content(*section); rest.holds(0, sizeof(Attribute));) {
    const auto attribute = rest.read<Attribute>(0, "an attribute");
    const Bytes data = rest.slice(
        sizeof(attribute), attribute.format == kWithData ? attribute.value : 0, "an attribute");
    visit(attribute, data);
    rest = rest.from(sizeof(attribute) + data.size(), "an attribute");
  }
}

// .nv.callgraph is pairs of symbol indexes. A pair (0, -N) opens part N.
enum class GraphPart : std::uint8_t { other, calls, address_taken, indirect_calls };

template <typename Visit>
void for_each_edge(const object::ElfFile& elf, const Visit& visit) {
  const object::ElfSection* section = elf.find(".nv.callgraph");
  const Bytes pairs = section != nullptr ? elf.content(*section) : Bytes();
  GraphPart part = GraphPart::other;
  for (std::uint64_t at = 0; pairs.holds(at, 8); at += 8) {
    const auto first = pairs.read<std::uint32_t>(at, "a call");
    const auto second = pairs.read<std::uint32_t>(at + 4, "a call");
    if (first != 0) {
      visit(part, first, second);
    } else {
      part = -second <= 3 ? static_cast<GraphPart>(-second) : GraphPart::other;
    }
  }
}

}  // namespace gpuship::nvidia
