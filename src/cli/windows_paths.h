#pragma once

#include "commands/flags.h"

namespace gpuship::cli {

// Gives the paths among the parsed values their slashes, and expands * and ? in them, which
// PowerShell and cmd leave to the program. Throws CommandError.
void take_windows_paths(const FlagSet& set);

}  // namespace gpuship::cli
