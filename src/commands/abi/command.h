#pragma once

#include "commands/command.h"

namespace gpuship::abi {

Command command();

}  // namespace gpuship::abi
