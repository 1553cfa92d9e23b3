#pragma once

#include "commands/abi/clue.h"

namespace gpuship::abi {

// By name, unless no enumerator is shared: C libraries reuse a name for different enums.
bool same_enum(const Enum& header, const Enum& library);

// What the DWARF definition in the file at `path` says about the header's.
void compare(const Enum& header, const Enum& library, const std::string& path, Evidence& evidence);

}  // namespace gpuship::abi
