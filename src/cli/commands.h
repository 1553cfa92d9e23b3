#pragma once

#include <vector>

#include "commands/command.h"

namespace gpuship::cli {

// In the order of --help.
std::vector<Command> all_commands();

}  // namespace gpuship::cli
