#pragma once

#include <optional>

#include "commands/reporter.h"
#include "commands/size/size.h"
#include "model/finding.h"

namespace gpuship::size {

struct Answer {
  const Report& report;
  std::vector<Finding> findings;
  std::optional<By> by;  // without it, the text shows several groupings
  bool all = false;
  // For the page, which also shows where the inputs run.
  std::vector<const Inventory*> inventories;
  std::vector<Device> gpus;
  const catalog::Catalog& catalog;
};

const Formats<Answer>& formats();

}  // namespace gpuship::size
