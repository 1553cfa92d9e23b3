#pragma once

#include "commands/command.h"

namespace gpuship::link {

Command command();

}  // namespace gpuship::link
