#pragma once

#include <cstdint>
#include <vector>

#include "compat/library.h"
#include "compat/min_driver.h"
#include "compat/select.h"

// Step 1 of a verdict: what the driver does with each module.
namespace gpuship::compat {

// What happens to one part on one GPU, with a driver that is new enough.
struct Outcome {
  Load load = Load::missing;
  Obstacle obstacle;
  Requirement requirement;
  const Image* image = nullptr;  // that the driver picks; for -rdc code, maybe that of the link
  std::uint64_t ptx_bytes = 0;   // that the driver compiles
  unsigned old_runtime = 0;      // the major of the HIP runtime that it links, if that is too old
  bool relinked = false;
  bool disputed = false;
  bool without_kernels = false;  // an image loads, but it has none of the module's kernels

  static Outcome unknown(Obstacle obstacle) { return {Load::unknown, std::move(obstacle)}; }
};

// One for each of the library's parts.
std::vector<Outcome> outcomes_on(const Library& library, const Device& device,
                                 const catalog::Catalog& catalog);

// For a module that the driver is given by itself.
Outcome outcome_of(const Module& module, const Device& device, const catalog::Catalog& catalog);

// True if the library keeps machine code for this GPU where its host code picks from. Gaps in its
// registered modules then do not prove that it lacks the GPU.
bool has_host_picked_code(const Library& library, const Device& device);

}  // namespace gpuship::compat
