#pragma once

#include "commands/command.h"

namespace gpuship::find {

Command command();

}  // namespace gpuship::find
