#pragma once

#include "commands/abi/enums.h"

namespace gpuship::abi {

// Each distinct enum that the DWARF of an ELF file defines outside functions. No other file is
// looked for. Throws InputError.
std::vector<Enum> read_enums(const std::string& path);

}  // namespace gpuship::abi
