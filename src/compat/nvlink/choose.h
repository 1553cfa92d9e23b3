#pragma once

#include <cstdint>

#include "model/inventory.h"

// Which image of a container nvlink takes. docs/link.md has the rules, which were all measured.
namespace gpuship::nvlink {

// nvlink has this target from 13.0 on, though NVIDIA lists no GPU of it.
inline constexpr unsigned kUnlistedTarget = 88;

struct Choice {
  enum class Kind : std::uint8_t {
    taken,
    skipped,
    refused,  // it picks `image`, and then finds that it does not fit
    unknown,  // `image` is LTO-IR, or something else that we cannot read
  };

  Kind kind = Kind::skipped;
  const Image* image = nullptr;

  bool operator==(const Choice&) const = default;
};

// `bare` is for a cubin or PTX that is in no container.
Choice choose(const Module& module, const Target& target, Version nvlink, bool bare);

}  // namespace gpuship::nvlink
