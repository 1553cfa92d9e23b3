#pragma once

#include <vector>

#include "compat/evaluate_file.h"

namespace gpuship::compat {

// Adds a problem for each library that lets down a file which uses it. Outside the input, that
// takes the place of the library's own gaps, which are not the user's to fix.
void blame_dependencies(std::vector<FileEvaluation>& files, const loader::Closure& closure);

}  // namespace gpuship::compat
