#pragma once

#include "commands/command.h"

namespace gpuship::doctor {

Command command();

}  // namespace gpuship::doctor
