#pragma once

#include <vector>

#include "formats/object/elf.h"
#include "model/symbols.h"

// Dynamic symbols and their versions, after the Linux Standard Base, chapter "Symbol Versioning".
// .gnu.version has a number for each symbol. .gnu.version_d gives the numbers of the versions that
// the file defines, and .gnu.version_r those that it needs, in a chain for each library.
namespace gpuship::object {

std::vector<VersionNeed> read_version_needs(const ElfFile& elf);
Symbols read_symbols(const ElfFile& elf);

}  // namespace gpuship::object
