#pragma once

#include <optional>
#include <string>

#include "compat/catalog/catalog.h"
#include "model/inventory.h"

namespace gpuship::compat {

// The driver and the ROCm release that an input is judged on. Without one, any will do.
struct Software {
  std::optional<DriverVersion> driver;
  std::optional<Version> rocm;
};

// One thing that rules out older drivers.
struct Need {
  enum class Kind : std::uint8_t {
    none,
    ptx_isa,
    future_ptx_isa,  // newer than our tables
    cuda_runtime,
    hip_runtime,
    rocm_feature,
    compressed_bundle,
    kpack_search,
    first_driver,
    first_rocm,
    concat_pack,
    unknown_gpu,
    zstd,
  };

  Kind kind = Kind::none;
  Version version;      // of the PTX ISA or the runtime
  std::string feature;  // its key in data/rocm_features.toml

  // As opposed to the build, which could be changed.
  bool is_of_gpu() const {
    return kind == Kind::first_driver || kind == Kind::first_rocm || kind == Kind::unknown_gpu;
  }
  auto operator<=>(const Need&) const = default;
};

// The oldest driver that will do, as the CUDA release that it came with. Driver numbers differ
// between Linux, Windows and Jetson; this does not. For AMD it is the oldest ROCm.
struct Requirement {
  Version release;
  Need need;
  // False when something is newer than our tables, so that `release` is only a lower bound.
  bool exact = true;
  bool windows = false;

  void raise_to(const Requirement& other);
};

// What a user installs to meet a requirement.
struct Release {
  enum class Kind : std::uint8_t { unknown, driver, jetpack, cuda, rocm };

  Kind kind = Kind::unknown;
  std::string version;

  auto operator<=>(const Release&) const = default;
};

// A requirement in the terms of one GPU's software.
struct Minimum {
  Requirement requirement;
  std::optional<DriverVersion> driver;
  std::optional<Version> jetpack;
  std::optional<Version> rocm;
  Release release;  // the one of these that the GPU's users go by

  bool is_above(const Minimum& other) const {
    return requirement.release > other.requirement.release && release != other.release;
  }
};

Requirement gpu_requirement(const Device& device);
// Any driver of a toolkit's major version runs it (minor version compatibility).
Requirement runtime_requirement(Vendor vendor, unsigned major);
// What the image that the driver picked needs. The module's other images need nothing.
Requirement image_requirement(const Image& image, const catalog::Catalog& catalog);

Minimum minimum_for(const Requirement& requirement, const Device& device,
                    const catalog::Catalog& catalog);

}  // namespace gpuship::compat
