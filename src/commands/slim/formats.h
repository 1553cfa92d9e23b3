#pragma once

#include "commands/reporter.h"
#include "slim/report.h"

namespace gpuship::slim {

struct Answer {
  const Report& report;
  bool all = false;
};

const Formats<Answer>& formats();

}  // namespace gpuship::slim
