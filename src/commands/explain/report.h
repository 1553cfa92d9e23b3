#pragma once

#include "commands/reporter.h"
#include "compat/catalog/catalog.h"

namespace gpuship::explain {

struct Answer {
  const catalog::Explanation* code = nullptr;  // null stands for all
  const catalog::Catalog& catalog;
};

const Formats<Answer>& formats();

}  // namespace gpuship::explain
