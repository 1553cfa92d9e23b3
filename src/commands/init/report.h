#pragma once

#include <vector>

#include "commands/reporter.h"
#include "findings/report.h"

namespace gpuship::init {

struct Answer {
  std::vector<findings::Report> reports;  // under the new policy
  std::string path;
};

const Formats<Answer>& formats();

}  // namespace gpuship::init
