#pragma once

#include <optional>
#include <vector>

#include "compat/verdict.h"

namespace gpuship::compat {

// The compiler that a package would use on one GPU.
struct CompilerChoice {
  const Loadable* file = nullptr;
  CompilerFit fit;
  std::optional<Minimum> minimum;  // for what it writes
  bool driver_too_old = false;

  bool is_ptxas() const { return fit.compiler.kind == Compiler::Kind::ptxas; }
  bool fails() const { return fit.kind != CompilerFit::Kind::knows_gpu || driver_too_old; }
};

// The oldest of them that knows the GPU, and a ptxas before an NVRTC. Nothing if no table knows the
// GPU.
std::optional<CompilerChoice> choose_compiler(const std::vector<const Loadable*>& compilers,
                                              const Device& gpu, const Software& software,
                                              const catalog::Catalog& catalog);

}  // namespace gpuship::compat
