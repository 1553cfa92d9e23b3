#pragma once

#include "commands/command.h"

namespace gpuship::check {

Command command();

}  // namespace gpuship::check
