#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compat/catalog/catalog.h"

// Lists of targets as build systems take them. docs/claims.md has each dialect's rules.
namespace gpuship::catalog {

enum class Dialect : std::uint8_t {
  torch,
  torch_build,
  vllm,
  cmake,
  nvcc,
  cupy,
  jax,
  hip,
  targets
};

std::string_view name_of(Dialect dialect);
// Throws CommandError.
Dialect parse_dialect(std::string_view name);

// One image that a build is to make of each source file.
struct Claim {
  ImageKind kind = ImageKind::cubin;
  Target target;

  auto operator<=>(const Claim&) const = default;
};

// Machine code for `target`, made from the virtual architecture that __CUDA_ARCH__ then gives.
struct Compilation {
  unsigned from = 0;
  Target target;

  auto operator<=>(const Compilation&) const = default;
};

struct ArchList {
  // nvcc's keywords, whose targets depend on its version.
  enum class Keyword : std::uint8_t { none, all, all_major };

  Dialect dialect = Dialect::targets;
  std::vector<Claim> claims;  // sorted
  Keyword keyword = Keyword::none;
  std::vector<Compilation> compilations;  // of the claims that name their virtual architecture
  std::vector<Claim> overridden;          // by a later -arch
};

// The text may start with the name of its variable, which settles the dialect. Throws CommandError
// for a list that its build system would refuse, or that dialects read differently.
ArchList parse_arch_list(std::string_view text, std::optional<Dialect> dialect);

// NVIDIA targets with their suffixes, in the order typed: "80,90a", GPU names, or an arch list.
// Throws CommandError.
std::vector<Compilation> parse_targets(const std::vector<std::string>& lists,
                                       const Catalog& catalog);

// Of a text that parse_capability() takes.
Variant suffix_of(std::string_view capability);

// Whether that toolkit has the `a` or `f` of a target whose number it has.
bool has_suffix(Version toolkit, const Target& target);

// Its claims, with a keyword spelled out for that toolkit.
std::vector<Claim> claims_of(const ArchList& list, Version toolkit, const Catalog& catalog);

}  // namespace gpuship::catalog
