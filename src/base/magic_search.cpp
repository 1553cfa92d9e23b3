#include "base/magic_search.h"

#include <algorithm>
#include <numeric>

namespace gpuship {
namespace {

// The compiler turns these into SSE2 or NEON.
using Lanes = char __attribute__((vector_size(16)));
using WideLanes = char __attribute__((vector_size(32)));
constexpr std::uint64_t kStride = 64;
// The second byte that is compared. Neighbouring bytes agree too often in code and text.
constexpr std::uint64_t kGap = 3;

// The first block, from this one on, in which a magic may start or which is too near the end.
template <typename Vector>
[[gnu::always_inline]] inline std::uint64_t skip_blocks(Bytes bytes, std::uint64_t block,
                                                        std::uint64_t end, const Magics& magics) {
  std::array<Vector, std::tuple_size_v<Magics>> firsts{};
  auto laters = firsts;
  for (std::size_t index = 0; index < magics.size(); ++index) {
    firsts[index] += magics[index][0];
    laters[index] += magics[index][kGap];
  }
  for (; block < end && bytes.holds(block, kStride + kGap); block += kStride) {
    const std::string_view text = bytes.slice(block, kStride + kGap, "data").text();
    Vector hits{};
#pragma GCC unroll 4
    for (std::uint64_t offset = 0; offset < kStride; offset += sizeof(Vector)) {
      // A wide vector may not pass through a function that is compiled without AVX2.
      Vector first;
      Vector later;
      std::memcpy(&first, &text[offset], sizeof(Vector));
      std::memcpy(&later, &text[offset + kGap], sizeof(Vector));
#pragma GCC unroll 6
      for (std::size_t index = 0; index < firsts.size(); ++index)
        hits |= (first == firsts[index]) & (later == laters[index]);
    }
    std::array<std::uint64_t, sizeof(Vector) / sizeof(std::uint64_t)> words{};
    std::memcpy(words.data(), &hits, sizeof(hits));
    if (std::accumulate(words.begin(), words.end(), std::uint64_t{0}, std::bit_or()) != 0) break;
  }
  return block;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] std::uint64_t skip_with_avx2(Bytes bytes, std::uint64_t block,
                                                     std::uint64_t end, const Magics& magics) {
  return skip_blocks<WideLanes>(bytes, block, end, magics);
}
#endif

std::uint64_t skip(Bytes bytes, std::uint64_t block, std::uint64_t end, const Magics& magics) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return skip_with_avx2(bytes, block, end, magics);
#endif
  return skip_blocks<Lanes>(bytes, block, end, magics);
}

}  // namespace

std::vector<std::uint64_t> find_magics(Bytes bytes, std::uint64_t begin, std::uint64_t end,
                                       const Magics& magics) {
  std::array<bool, 256> is_first{};
  for (const std::string_view magic : magics)
    is_first.at(static_cast<unsigned char>(magic[0])) = true;
  const std::string_view text = bytes.text();
  std::vector<std::uint64_t> found;
  for (std::uint64_t block = begin; (block = skip(bytes, block, end, magics)) < end;
       block += kStride) {
    for (std::uint64_t offset = block; offset < std::min(block + kStride, end); ++offset) {
      if (!is_first[static_cast<unsigned char>(text[offset])]) continue;
      const auto starts_here = [&](std::string_view magic) {
        return text.substr(offset).starts_with(magic);
      };
      if (std::ranges::any_of(magics, starts_here)) found.push_back(offset);
    }
  }
  return found;
}

std::size_t find_any_of_four(Bytes bytes, std::string_view characters) {
  std::uint64_t offset = 0;
  for (; bytes.holds(offset, sizeof(Lanes)); offset += sizeof(Lanes)) {
    const auto lanes = bytes.read<Lanes>(offset, "text");
    const auto hits = (lanes == characters[0]) | (lanes == characters[1]) |
                      (lanes == characters[2]) | (lanes == characters[3]);
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(hits);
    if (low != 0) return offset + (std::countr_zero(low) / 8);
    if (high != 0) return offset + 8 + (std::countr_zero(high) / 8);
  }
  return bytes.text().find_first_of(characters, offset);
}

}  // namespace gpuship
