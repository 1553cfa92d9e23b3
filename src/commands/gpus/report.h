#pragma once

#include <vector>

#include "commands/reporter.h"
#include "compat/catalog/catalog.h"

namespace gpuship::gpus {

struct Answer {
  std::vector<Device> named;  // none stands for all
  const catalog::Catalog& catalog;
};

const Formats<Answer>& formats();

}  // namespace gpuship::gpus
