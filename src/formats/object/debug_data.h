#pragma once

#include <optional>

#include "base/splice.h"
#include "formats/object/elf.h"

// The debug sections of a cubin or an AMD code object.
namespace gpuship::object {

// With the relocations for them. Every cubin has a .debug_frame, which stays.
bool is_debug_data(std::string_view section);

Splice debug_data(const ElfFile& elf);

// Nothing if it has none. The sections keep their numbers, since symbols and attributes go by them,
// but lose their names and their bytes.
std::optional<Splice> without_debug_data(const ElfFile& elf);

}  // namespace gpuship::object
