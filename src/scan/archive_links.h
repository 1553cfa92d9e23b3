#pragma once

#include <string>
#include <vector>

#include "scan/contents.h"

namespace gpuship::scan {

// Notes the other names of an archive's files, and its links to code that is not there. The paths
// of its members start with `root`. A package's links may lead into other packages.
void add_links(const std::string& archive, const std::string& root, bool may_leave,
               const std::vector<archive::Member>& members, Contents& contents);

}  // namespace gpuship::scan
