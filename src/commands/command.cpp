#include "commands/command.h"

#include <algorithm>

namespace gpuship {

int exit_code(const std::vector<Finding>& findings, bool strict) {
  if (std::ranges::any_of(findings, leaves_job_undone)) return kIncomplete;
  return std::ranges::any_of(findings,
                             [&](const Finding& finding) {
                               return finding.severity == Severity::error ||
                                      (strict && finding.severity == Severity::warning);
                             })
             ? kFindings
             : kClean;
}

}  // namespace gpuship
