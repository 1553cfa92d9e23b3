#pragma once

#include <array>

#include "commands/plan/support.h"
#include "commands/variables.h"

// A plan as each build system takes it.
namespace gpuship::plan {

inline constexpr std::array kDialects = {"torch", "cmake", "nvcc", "jax", "cupy", "hip", "hipcc"};

// Nothing if the dialect is the other vendor's, or cannot spell a target: JAX has no `f`.
std::optional<std::string> value_for(std::string_view dialect, const Plan& plan);

Variables variables_of(const Plan& plan, const std::vector<LibraryPlan>& libraries);

}  // namespace gpuship::plan
