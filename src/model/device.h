#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/version.h"
#include "model/inventory.h"

namespace gpuship {

// A GPU to judge against, with all that the engine needs to know of it.
struct Device {
  std::string name;   // "rtx4090", or "sm_89" when no product was named
  std::string label;  // "RTX 4090", or the generation
  Vendor vendor = Vendor::nvidia;
  unsigned sm = 0;
  std::string host;                       // the CPU that it only comes with, if any
  std::optional<Version> first_cuda;      // of its first driver; nothing if no table knows the GPU
  std::optional<Version> first_compiler;  // where a toolkit had the target before that
  std::optional<Version> last_cuda;       // the last toolkit that builds for it
  std::optional<unsigned> last_driver;    // the last branch that supports it
  bool jetson = false;
  // Jetson targets, which share machine code with no other capability.
  std::vector<unsigned> exclusive_targets;
  // Targets on which reports conflict for this GPU, and what the outcome depends on.
  std::vector<unsigned> disputed_targets;
  std::string dispute;
  // The suffixes that it was named with, as in "9.0,9.0a". Only a plan heeds them.
  std::vector<Variant> variants;

  // AMD. A feature left at `any` is one whose mode we do not know.
  Target amd;
  std::string generic;   // the generic target that it is a member of
  std::string stand_in;  // the chip that HSA_OVERRIDE_GFX_VERSION commonly passes it off as
  std::optional<Version> first_rocm;  // nothing if no table knows the chip
  std::optional<Version> last_rocm;

  // For a GPU of this machine, with what is installed.
  bool local = false;
  std::optional<DriverVersion> driver;
  std::optional<Version> rocm;
  // On LD_LIBRARY_PATH, where it hides the driver's own: the toolkit's stub, or an older one.
  std::string false_libcuda;

  // The brands that NVML may report for it, and whether a container image's own newer libcuda works
  // on it. Both are known only for a product.
  std::vector<std::string> brands;
  std::optional<bool> takes_forward_driver;

  // "9.0", "gfx942".
  std::string architecture() const {
    return vendor == Vendor::amd ? amd.chip : capability_text(sm);
  }
  bool is_product() const { return !name.starts_with("sm_") && !name.starts_with("gfx"); }
};

}  // namespace gpuship
