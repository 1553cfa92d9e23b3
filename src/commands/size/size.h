#pragma once

#include <string>
#include <vector>

#include "base/buffer.h"
#include "compat/catalog/catalog.h"
#include "scan/sizes.h"

namespace gpuship::size {

using sizes::By;

struct Option {
  std::string action;
  std::int64_t saves = 0;
  bool estimated = false;
  std::string cost;
};

struct Report : sizes::Report {
  std::vector<Option> options;
};

// For scan::Options::measure.
void measure(Image& image, Bytes decoded, Workspace& workspace);

// With GPUs, their costs are for those alone.
std::vector<Option> find_options(const std::vector<const Inventory*>& inventories,
                                 const Report& report, const std::vector<Device>& gpus,
                                 const catalog::Catalog& catalog);

}  // namespace gpuship::size
