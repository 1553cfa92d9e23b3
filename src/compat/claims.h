#pragma once

#include <cstdint>
#include <vector>

#include "compat/catalog/arch_list.h"
#include "compat/gap_rules.h"

namespace gpuship::compat {

enum class Lack : std::uint8_t { none, doubtful, plain };

// Holds modules to the arch list that their build was given.
class ClaimCheck {
 public:
  ClaimCheck(const catalog::ArchList& list, const catalog::Catalog& catalog)
      : loose_(list.dialect == catalog::Dialect::vllm), catalog_(catalog) {}

  bool is_met_by(const catalog::Claim& claim, const Image& image) const;
  bool is_met_by(const catalog::Claim& claim, const Module& module) const;
  // One for each of the library's parts.
  std::vector<Lack> lacks(const catalog::Claim& claim, const Intent& intent) const;

 private:
  Device device_for(const catalog::Claim& claim) const;
  Lack lack_of(const catalog::Claim& claim, const Outcome& outcome,
               const Classification& part) const;

  bool loose_;  // any machine code that serves the GPU will do
  const catalog::Catalog& catalog_;
};

}  // namespace gpuship::compat
