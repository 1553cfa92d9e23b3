#pragma once

#include "commands/command.h"

namespace gpuship::size {

Command command();

}  // namespace gpuship::size
