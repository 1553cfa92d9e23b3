#pragma once

#include "commands/command.h"

namespace gpuship::toolkit {

Command command();

}  // namespace gpuship::toolkit
