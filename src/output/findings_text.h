#pragma once

#include <string>
#include <vector>

#include "model/finding.h"
#include "output/page.h"

namespace gpuship {

struct FindingsView {
  bool all = false;
  std::string artifact;
  std::string only_file;  // a path that needs no naming, beside the artifact's own
  bool without_notes = false;
};

// "a100, h100 in pkg/_C.so".
std::string where(const Finding& finding, const FindingsView& view);

// Accepted findings show only with `all`.
void write_findings(const std::vector<Finding>& findings, const std::vector<Finding>& accepted,
                    const FindingsView& view, Page& page);

}  // namespace gpuship
