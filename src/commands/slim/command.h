#pragma once

#include "commands/command.h"

namespace gpuship::slim {

Command command();

}  // namespace gpuship::slim
