#pragma once

#include "commands/command.h"

namespace gpuship::init {

Command command();

}  // namespace gpuship::init
