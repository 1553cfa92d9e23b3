#pragma once

#include "base/buffer.h"
#include "commands/triage/trace.h"

namespace gpuship::triage {

bool is_junit(std::string_view start);

// `start` is what was already read of it. Throws InputError.
void read_junit(std::string_view start, const ByteSource& rest, const Rules& rules, Trace& trace);

}  // namespace gpuship::triage
