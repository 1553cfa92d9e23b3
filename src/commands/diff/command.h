#pragma once

#include "commands/command.h"

namespace gpuship::diff {

Command command();

}  // namespace gpuship::diff
