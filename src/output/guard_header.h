#pragma once

#include <string>
#include <vector>

#include "compat/catalog/arch_list.h"

namespace gpuship {

// "libnvshmem_device.a" gives "NVSHMEM_DEVICE_LINKS".
std::string guard_name(std::string_view archive);

// Lines that define `macro` as 1 in device code for the `served` targets, and as 0 elsewhere. The
// preprocessor sees only the virtual architecture, so `build` says which targets come of each.
// Where the macro cannot be right for those, using it is a compile error.
std::string guard_macro(const std::string& macro, const std::vector<Target>& served,
                        const std::vector<catalog::Compilation>& build);

std::string guard_header(const std::string& macro, const std::vector<Target>& served,
                         const std::vector<catalog::Compilation>& build,
                         const std::vector<std::string>& archives);

}  // namespace gpuship
