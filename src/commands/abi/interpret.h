#pragma once

#include "commands/abi/clue.h"
#include "commands/abi/readings.h"

namespace gpuship::abi {

// The probe's rules, which docs/abi.md gives in words.
void interpret(const Enum& type, const Labels& labels, const std::vector<Sweep>& sweeps,
               Evidence& evidence);

}  // namespace gpuship::abi
