#pragma once

#include "commands/reporter.h"
#include "commands/slim/report.h"

namespace gpuship::slim {

struct Answer {
  const Report& report;
  bool all = false;
};

const Formats<Answer>& formats();

}  // namespace gpuship::slim
