#pragma once

#include <cstdint>

#include "compat/obstacle.h"
#include "model/device.h"
#include "model/inventory.h"

namespace gpuship::compat {

enum class Load : std::uint8_t { native, jit, missing, unknown };

inline bool loads(Load load) {
  return load == Load::native || load == Load::jit;
}

struct Selection {
  Load load = Load::missing;
  const Image* image = nullptr;  // the one that the driver takes, if it loads
  Obstacle obstacle;
  const Image* disputed = nullptr;  // the one that may or may not load on this GPU

  static Selection unknown(Obstacle obstacle, const Image* disputed = nullptr) {
    return {Load::unknown, nullptr, std::move(obstacle), disputed};
  }
};

// The driver's choice of one image for a module. It never falls back to another image, so its own
// version plays no part in the choice.
Selection select(const Module& module, const Device& device);

// True if the device can take the image, directly or by compiling it.
bool fits(const Image& image, const Device& device);

}  // namespace gpuship::compat
