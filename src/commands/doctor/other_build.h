#pragma once

#include <vector>

#include "compat/catalog/catalog.h"
#include "findings/report.h"

namespace gpuship::doctor {

// For each framework that lacks code for a GPU or needs a newer driver: another of its builds that
// suits all the GPUs and the driver, if the catalog has one.
std::vector<Remedy> other_builds(const findings::Report& report, const Inventory& inventory,
                                 const catalog::Catalog& catalog);

// It lacks code for a GPU, needs a newer driver, or is a build for the CPU.
bool needs_other_build(const Package& package, const findings::Report& report);

// The other packages that link its libraries.
std::vector<const Package*> built_against(const Package& framework, const Inventory& inventory);

// Whether the catalog says that this release has that build.
bool has_build(const Package& framework, const std::string& tag, const catalog::Catalog& catalog);

}  // namespace gpuship::doctor
