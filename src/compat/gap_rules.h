#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "compat/intent.h"

// Step 3 of a verdict: whether a module that cannot load was left out on purpose.
namespace gpuship::compat {

enum class Gap : std::uint8_t {
  none,        // it loads, or we cannot tell
  deliberate,  // plainly meant for other GPUs
  dispatched,  // in a file that picks code by GPU throughout
  family_hole,
  // These four may be meant, and may not.
  architecture_specific,
  newer_targets,
  retired_targets,
  unmatched,
  mistake,
};

inline bool is_intended(Gap gap) {
  return gap == Gap::deliberate || gap == Gap::dispatched;
}

// What the rules make of one part on one GPU.
struct Classification {
  Gap gap = Gap::none;
  std::string_view rule;  // that fired; empty without a gap
  bool counts = true;     // toward the verdict
};

// One for each of the library's parts. Meaningful only if some part loads.
std::vector<Classification> classify(const Intent& intent, const std::vector<Outcome>& outcomes,
                                     const Device& device);

// In the order in which they are tried.
std::vector<std::string_view> gap_rule_names();

}  // namespace gpuship::compat
