#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "model/inventory.h"

// Tells a kernel that does work from one that an architecture guard has emptied. A stub is made
// only of instructions known to leave no result behind, so what we do not know counts as work.
namespace gpuship::nvidia {

// `callees` names the functions that the kernel calls, and is asked only if it matters.
Body machine_code_body(Bytes text, unsigned sm,
                       const std::function<std::vector<std::string_view>()>& callees);

// `statements` has the words of each statement, without comments.
Body ptx_body(const std::vector<std::vector<std::string_view>>& statements);

}  // namespace gpuship::nvidia
