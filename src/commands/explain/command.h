#pragma once

#include "commands/command.h"

namespace gpuship::explain {

Command command();

}  // namespace gpuship::explain
