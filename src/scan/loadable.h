#pragma once

#include <string>

#include "formats/object/program.h"
#include "model/inventory.h"

namespace gpuship::scan {

// With `search_strings`, library names among the constants of a program that can open libraries
// count as opened.
Loadable describe_loadable(const object::Program& program, const std::string& path,
                           bool search_strings, bool with_symbols);

// The libraries that a GPU library opens under its own name and major version, in the file's order.
std::vector<std::string> parts_of(const object::Program& program, std::string_view own_name);

}  // namespace gpuship::scan
