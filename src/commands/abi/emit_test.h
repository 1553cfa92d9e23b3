#pragma once

#include "commands/abi/abi.h"

namespace gpuship::abi {

// A GoogleTest source with the assertions, and with the library's value for each enumerator where
// that is known. Throws CommandError if there is neither.
std::string test_source(const Report& report, const Header& header, const Words& libraries);

}  // namespace gpuship::abi
