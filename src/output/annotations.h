#pragma once

#include <string>
#include <vector>

#include "model/finding.h"

namespace gpuship {

// A workflow command of GitHub Actions. `file` may be empty, and `line` 0.
std::string annotation(Severity severity, std::string_view title, std::string_view message,
                       std::string_view file = {}, unsigned line = 0);

// One for each error and warning.
std::string annotations(const std::vector<Finding>& findings);

// The finding in full, for a reader who sees nothing else.
std::string standalone_message(const Finding& finding);

}  // namespace gpuship
