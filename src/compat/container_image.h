#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compat/catalog/catalog.h"
#include "model/container_image.h"

namespace gpuship::compat {

using Images = std::vector<ImageDemands>;

struct ImageProblem {
  enum class Kind : std::uint8_t {
    refuses,
    may_refuse,  // it depends on something that we were not told, such as the GPU's brand
    forward_driver_fails,
  };

  Kind kind = Kind::refuses;
  const ImageDemands* image = nullptr;
  std::string driver;          // the host's
  std::string_view condition;  // the first of the requirement that is not met

  auto operator<=>(const ImageProblem&) const = default;
};

std::vector<ImageProblem> find_image_problems(const Images& images, const Device& gpu,
                                              const DriverVersion& driver,
                                              const catalog::Catalog& catalog);

// From which driver on a container starts, whatever the brand. Nothing if no such limit is set.
std::optional<DriverVersion> driver_asked_for(const ImageDemands& image, const Device& gpu,
                                              const catalog::Catalog& catalog);
std::optional<DriverVersion> driver_asked_for(const Images& images, const Device& gpu,
                                              const catalog::Catalog& catalog);

// The image's own libcuda, if the toolkit puts that in front of the host's for a file at `path`,
// and it may work there.
std::optional<DriverVersion> forward_driver_for(std::string_view path, const Images& images,
                                                const Device& gpu,
                                                const std::optional<DriverVersion>& host_driver,
                                                const catalog::Catalog& catalog);

}  // namespace gpuship::compat
