#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/link/explain.h"
#include "commands/reporter.h"

namespace gpuship::link {

struct Answer {
  struct Guard {
    std::string path;
    std::string macro;
    std::vector<Target> targets;
  };

  std::vector<Report> links;
  std::vector<Finding> findings;  // that belong to no one link
  std::optional<Guard> guard;
  bool all = false;

  std::vector<Finding> all_findings() const;
};

const Formats<Answer>& formats();

}  // namespace gpuship::link
