#pragma once

#include "commands/abi/caller.h"
#include "commands/abi/header.h"
#include "commands/abi/labels.h"

namespace gpuship::abi {

// Runs the header's inline functions that turn `type` into text, in a program that has nothing of
// the library. One that gives two values the same text is no name function.
Labels labels_of(const Enum& type, const Header& header, Caller caller);

}  // namespace gpuship::abi
