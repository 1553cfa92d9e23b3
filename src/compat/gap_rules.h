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
  dispatched,  // in a file that shows that it picks code by GPU
  family_hole,
  // These three may be meant, and may not.
  architecture_specific,
  newer_targets,
  unmatched,
  against_intent,  // it might be meant, were the GPU not named in a policy or an arch list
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
                                     const Device& device, bool intent_is_stated);

// Whether so few of the library's kernels load that nothing can be done with it.
bool next_to_none_loads(const Intent& intent, const std::vector<Outcome>& outcomes);

// The same, by any measure of what loads and what does not.
inline bool is_next_to_none(std::size_t loading, std::size_t missing) {
  constexpr std::size_t kShare = 20;
  return loading * kShare < loading + missing;
}

// In the order in which they are tried.
std::vector<std::string_view> gap_rule_names();

}  // namespace gpuship::compat
