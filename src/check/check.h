#pragma once

#include <optional>
#include <vector>

#include "catalog/catalog.h"
#include "check/report.h"
#include "model/inventory.h"
#include "policy/policy.h"

namespace gpuship::check {

struct Options {
  // With no GPUs in these, every generation is shown and no GPU can fail the check.
  policy::Settings settings;
  Software software;
  bool device_only = false;
  bool kernels = false;
  std::string platform;
};

// The inventory must already hold the code of the closure's libraries.
ArtifactReport check(const Inventory& inventory, const Options& options,
                     const catalog::Catalog& catalog, const policy::Policy& policy = {},
                     const deps::Closure& closure = {});

// The same report without its findings, whose words cost more than the verdicts do.
ArtifactReport verdicts(const Inventory& inventory, const Options& options,
                        const catalog::Catalog& catalog);

}  // namespace gpuship::check
