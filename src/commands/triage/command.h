#pragma once

#include "commands/command.h"

namespace gpuship::triage {

Command command();

}  // namespace gpuship::triage
