#pragma once

namespace gpuship::cli {

// Parses the command line and runs the command. Throws CommandError.
int run(int argc, char** argv);

}  // namespace gpuship::cli
