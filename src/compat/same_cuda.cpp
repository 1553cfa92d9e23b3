#include "compat/same_cuda.h"

namespace gpuship::compat {

std::optional<LoadFailure> refusal_of(const GpuPackage& package,
                                      const std::vector<Library>& libraries,
                                      const Requirements& requirements,
                                      const catalog::Catalog& catalog) {
  const Package* own = package.package;
  if (!is_installed(own) || package.is_at_fault || package.load_problem != nullptr)
    return std::nullopt;
  std::optional<Version> built_with;
  for (const Library& library : libraries) {
    if (library.package == own && library.vendor_file == nullptr &&
        library.vendor == Vendor::nvidia && !is_bundled(library))
      built_with = std::max(built_with, library.toolkit);
  }
  for (const catalog::SameCuda& row : catalog.same_cuda) {
    if (row.package != normal_package_name(own->name) ||
        python::satisfies(own->version, row.releases) != true)
      continue;
    const Package* framework = requirements.named(row.framework, *own);
    if (!built_with || framework == nullptr || !framework->cuda) continue;
    if (row.minor ? framework->cuda != built_with : framework->cuda->major != built_with->major)
      return LoadFailure{LoadFailure::Kind::other_cuda, "", row.framework, built_with->text(),
                         framework->cuda->text()};
  }
  return std::nullopt;
}

}  // namespace gpuship::compat
