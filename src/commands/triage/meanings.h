#pragma once

#include "commands/triage/trace.h"

namespace gpuship::triage {

// Sets the meaning of each event, now that its message is whole.
void read_meanings(const Rules& rules, Trace& trace);

}  // namespace gpuship::triage
