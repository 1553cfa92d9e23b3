#pragma once

#include <vector>

#include "base/splice.h"
#include "formats/object/elf.h"

// The symbol table and the debug data of a linked host file, which the loader never reads.
namespace gpuship::object {

// The numbers of those sections. None for an object, whose symbols a link needs, and for a file
// that holds nothing but another's debug data.
std::vector<std::size_t> host_symbol_sections(const ElfFile& elf);
std::uint64_t host_symbol_bytes(const ElfFile& elf);

// The build id and the link to a separate debug file stay. Throws InputError.
Splice without_host_symbols(const ElfFile& elf);

}  // namespace gpuship::object
