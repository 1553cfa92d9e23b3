#pragma once

#include "commands/toolkit/assemble.h"
#include "commands/variables.h"
#include "model/finding.h"

namespace gpuship::toolkit {

struct Answer {
  Recipe recipe;
  std::vector<bool> cached;  // for each archive, before this run
  std::string folder;
  std::optional<Assembly> assembly;  // nothing for a dry run
  Variables variables;
  std::vector<Finding> findings;
};

const Formats<Answer>& formats();

}  // namespace gpuship::toolkit
