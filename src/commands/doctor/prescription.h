#pragma once

#include <string>
#include <vector>

#include "commands/doctor/found_releases.h"
#include "commands/environment.h"
#include "compat/catalog/catalog.h"
#include "findings/report.h"

namespace gpuship::doctor {

struct Prescription {
  std::vector<std::string> commands;  // for a POSIX shell, in order
  std::vector<std::string> cautions;  // what they leave undone
};

// For all of the report's errors together, and for what makes its verdict unknown.
Prescription prescribe(const findings::Report& report, const Inventory& inventory,
                       const Environment& environment, const System& system,
                       const FoundReleases& found, const catalog::Catalog& catalog);

}  // namespace gpuship::doctor
