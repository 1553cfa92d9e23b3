#include "formats/amd/stub.h"

namespace gpuship::amd {
namespace {

// The operations of the SOPP format, which gfx11 numbered anew.
struct Controls {
  unsigned end, trap, first_branch, last_branch;
};
constexpr Controls kBeforeGfx11{0x01, 0x12, 0x02, 0x09};
constexpr Controls kFromGfx11{0x30, 0x10, 0x20, 0x2A};

constexpr std::uint32_t kSopp = 0x17F;  // in the top 9 bits
constexpr std::uint32_t kSop1 = 0x17D;

}  // namespace

Body machine_code_body(Bytes code, std::string_view chip) {
  if (chip.empty() || code.empty()) return Body::unknown;
  const bool from_gfx11 = chip.starts_with("gfx1") && !chip.starts_with("gfx10");
  const Controls controls = from_gfx11 ? kFromGfx11 : kBeforeGfx11;
  for (std::uint64_t at = 0; code.holds(at, 4); at += 4) {
    const auto word = code.read<std::uint32_t>(at, "an instruction");
    const std::uint32_t format = word >> 23U;
    if (format == kSopp) {
      const unsigned operation = (word >> 16U) & 0x7FU;
      if (operation == controls.end) return Body::empty;
      if (operation == controls.trap) return Body::traps;
      if (operation >= controls.first_branch && operation <= controls.last_branch) break;
      continue;
    }
    // Calls are SOP1 too, so only its first operations, the moves, pass.
    if ((word >> 30U) != 2 || (format == kSop1 && ((word >> 8U) & 0xFFU) > 4)) break;
    const bool has_constant = (word >> 28U) == 0xB && format < kSop1;
    if (!has_constant && ((word & 0xFFU) == 0xFF || ((word >> 8U) & 0xFFU) == 0xFF)) at += 4;
  }
  return Body::real;
}

}  // namespace gpuship::amd
