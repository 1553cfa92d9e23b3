#pragma once

#include "commands/command.h"

namespace gpuship::splitting {

Command command();

}  // namespace gpuship::splitting
