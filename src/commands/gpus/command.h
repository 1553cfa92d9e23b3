#pragma once

#include "commands/command.h"

namespace gpuship::gpus {

Command command();

}  // namespace gpuship::gpus
