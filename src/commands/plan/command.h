#pragma once

#include "commands/command.h"

namespace gpuship::plan {

Command command();

}  // namespace gpuship::plan
