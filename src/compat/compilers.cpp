#include "compat/compilers.h"

#include "compat/vendor.h"

namespace gpuship::compat {

std::optional<CompilerChoice> choose_compiler(const std::vector<const Loadable*>& compilers,
                                              const Device& gpu, const Software& software,
                                              const catalog::Catalog& catalog) {
  using Kind = CompilerFit::Kind;
  const catalog::Capability* row =
      gpu.vendor == Vendor::nvidia ? catalog.capability(gpu.sm) : nullptr;
  if (row == nullptr) return std::nullopt;
  std::optional<CompilerChoice> best;
  const auto rank = [](const CompilerFit& fit) {
    // Of those that are too old, the newest says most.
    const Version release = fit.compiler.release;
    const int order = static_cast<int>((release.major * 100) + release.minor);
    return std::tuple(fit.compiler.kind, fit.kind, fit.kind == Kind::too_old ? -order : order);
  };
  for (const Loadable* file : compilers) {
    CompilerFit fit{Kind::knows_gpu, file->compiler.value_or(Compiler())};
    if (!row->built_by(fit.compiler.release))
      fit.kind = fit.compiler.release < row->first_toolkit() ? Kind::too_old : Kind::too_new;
    if (!best || rank(fit) < rank(best->fit)) best = {file, fit};
  }
  if (!best || best->fit.kind != Kind::knows_gpu) return best;
  Requirement requirement = gpu_requirement(gpu);
  requirement.raise_to(runtime_requirement(Vendor::nvidia, best->fit.compiler.release.major));
  requirement.windows = best->file->windows;
  best->minimum = minimum_for(requirement, gpu, catalog);
  best->driver_too_old = !requirement.need.is_of_gpu() &&
                         rules_of(gpu.vendor).meets(software, requirement, gpu, catalog) == false;
  return best;
}

}  // namespace gpuship::compat
