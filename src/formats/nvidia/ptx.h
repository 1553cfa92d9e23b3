#pragma once

#include <optional>

#include "base/bytes.h"
#include "model/code.h"

// PTX is text that starts, after comments, with ".version 8.8" and ".target sm_90". We read those
// and the names of kernels, and check that braces close; we do not validate instructions.
namespace gpuship::nvidia {

// True if the first word is ".version" and a number follows.
bool is_ptx(Bytes start);

// An image for the PTX, if it starts with both directives. The caller says where its bytes are.
std::optional<Image> describe_ptx(Bytes start);

Code read_ptx(Bytes ptx);

// True if the first bytes of the PTX prove that it has a kernel. False proves nothing.
bool ptx_start_shows_kernel(Bytes start);

}  // namespace gpuship::nvidia
