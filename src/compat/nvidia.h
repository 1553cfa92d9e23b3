#pragma once

#include <optional>
#include <vector>

#include "compat/vendor.h"

namespace gpuship::compat {

const VendorRules& nvidia_rules();

// On each capability, present or future, by the general rules.
std::vector<Load> reach_by_capability(const Module& module);

// The CUDA release that an image came from, as far as it shows.
std::optional<Version> toolkit_of(const Image& image, const catalog::Catalog& catalog);

// Nothing if the requirement is not exact or is newer than our tables.
std::optional<DriverVersion> oldest_driver(const Requirement& requirement,
                                           const catalog::Catalog& catalog);

// The newest CUDA release that a driver for this GPU runs. Nothing while new drivers support it.
std::optional<Version> newest_runtime(const Device& device, const catalog::Catalog& catalog);

// Nothing if we cannot tell.
std::optional<bool> driver_meets(const DriverVersion& driver, const Requirement& requirement,
                                 const Device& device, const catalog::Catalog& catalog);

// What a list of targets shows of the builder's intent.

// Only `a` and `f` targets.
bool is_architecture_specific(const Module& module);
// It has `a` code for an earlier GPU of the device's family, where `f` code would have served both.
bool is_for_earlier_sibling(const Module& module, const Device& device);
// Only targets that CUDA 13 dropped. CUDA 12 libraries keep hand-tuned kernels for those GPUs.
bool is_for_retired_gpus(const Module& module);
unsigned oldest_target(const Module& module);

}  // namespace gpuship::compat
