#pragma once

#include <string>
#include <vector>

#include "findings/report.h"

// --any: the inputs are a set, of which a user installs one.
namespace gpuship::check {

// With the packages of a folder such as dist/ in its place.
std::vector<std::string> members_of_set(const std::vector<std::string>& inputs);

// Leaves each GPU's results and findings with the input that serves it best. Wheels for another
// Python or platform are another set.
void keep_best_of_set(std::vector<findings::Report>& reports);

}  // namespace gpuship::check
