#pragma once

#include <string>
#include <vector>

namespace gpuship::cli {

// Parses the command line and runs the command. Throws CommandError.
int run(std::vector<std::string> words);

}  // namespace gpuship::cli
