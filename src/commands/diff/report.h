#pragma once

#include "commands/diff/diff.h"
#include "commands/reporter.h"

namespace gpuship::diff {

struct Answer {
  const Report& report;
  const Inventory& after;
  const catalog::Catalog& catalog;
  std::string policy;  // its path, if there is one
  bool all = false;
};

// GPUs that changed in the same way share a row. With `all`, those that did not change have rows
// too.
Table gpu_change_table(const Report& report, bool all);
// Two columns: what, and how it changed.
Table summary_table(const Report& report, bool all);

void write_text(const Answer& answer, Page& page);
std::string json(const Answer& answer);
const Formats<Answer>& formats();

}  // namespace gpuship::diff
