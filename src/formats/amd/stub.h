#pragma once

#include <string_view>

#include "base/bytes.h"
#include "model/inventory.h"

namespace gpuship::amd {

// A stub ends or traps after nothing but scalar arithmetic. `code` is the kernel's instructions.
Body machine_code_body(Bytes code, std::string_view chip);

}  // namespace gpuship::amd
