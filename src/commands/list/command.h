#pragma once

#include "commands/command.h"

namespace gpuship::list {

Command command();

}  // namespace gpuship::list
