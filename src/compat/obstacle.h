#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace gpuship::compat {

// What keeps a module from loading, or keeps us from telling whether it does.
struct Obstacle {
  enum class Kind : std::uint8_t {
    none,  // or just that no image fits
    disputed,
    not_understood,
    slimmed_away,
    without_kernels,
    // NVIDIA
    empty_fatbin,
    lto_only,
    lto_before_link,
    link_skipped_it,
    link_may_have_skipped_it,
    link_unknown,
    relink_lacks_symbol,
    relink_inputs_elsewhere,
    // AMD
    bitcode,
    bundle_v1,
    bundle_v3_on_rocm6,
    code_object_v2,
    generic_target_unknown,
    other_mode,
    mode_unknown,
    kpack_elsewhere,
  };

  Kind kind = Kind::none;
  // The target or symbol that it is about, or what the file or the GPU's row has on it.
  std::string subject;
  std::string gpu_mode;  // for other_mode

  auto operator<=>(const Obstacle&) const = default;
};

}  // namespace gpuship::compat
