#include <exception>
#include <new>

#include "base/process.h"
#include "cli/arguments.h"
#include "commands/command.h"
#include "commands/console.h"

int main(int argc, char** argv) {
  gpuship::prepare_process();
  try {
    return gpuship::cli::run(gpuship::program_arguments(argc, argv));
  } catch (const std::bad_alloc&) {
    gpuship::complain("out of memory");
    return gpuship::kIncomplete;
  } catch (const std::exception& error) {
    gpuship::complain(error.what());
    return gpuship::kIncomplete;
  }
}
