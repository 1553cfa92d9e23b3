#pragma once

#include <optional>
#include <vector>

#include "compat/judgement.h"
#include "formats/python/variant.h"

// Which GPUs and drivers the vendors' providers offer a variant wheel to. docs/split.md has their
// rules.
namespace gpuship::compat {

enum class Offer : std::uint8_t {
  none,
  implied,  // by a value for an earlier GPU of its major, with no way to leave it out
  named,
};

Offer offer_to(const Device& gpu, const python::Properties& properties);
// One of each architecture that is sold, that the CPU of these binaries can come with.
std::vector<Device> gpus_offered(const python::Properties& properties,
                                 const std::vector<Binary>& binaries,
                                 const catalog::Catalog& catalog);

// The oldest CUDA that the driver may know. Nothing if the properties do not say.
std::optional<Version> lower_bound_of(const python::Properties& properties);
// What the code needs of that. Nothing if each driver that runs the GPU at all will do.
std::optional<Version> cuda_needed(const Result& result);

// With these GPUs in place of those that it lists.
python::Properties with_gpus(python::Properties properties, const std::vector<Device>& gpus);
// With a lower bound that is high enough for each of them.
python::Properties with_drivers(python::Properties properties, const std::vector<Result>& results);

}  // namespace gpuship::compat
