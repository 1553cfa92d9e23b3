#pragma once

#include <string_view>

#include "compat/catalog/arch_list.h"

namespace gpuship::catalog {

// Throws InputError with what that build system would object to.
ArchList read_dialect(Dialect dialect, std::string_view text);

}  // namespace gpuship::catalog
