#pragma once

#include <vector>

#include "commands/reporter.h"
#include "compat/catalog/catalog.h"
#include "findings/report.h"

namespace gpuship::check {

struct Answer {
  const std::vector<findings::Report>& reports;
  std::vector<const Inventory*> inventories;
  const catalog::Catalog& catalog;
  std::string policy;  // its path, if there is one
  bool all = false;    // cut no list, and show every note
};

void write_text(const Answer& answer, Page& page);
const Formats<Answer>& formats();

}  // namespace gpuship::check
