#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "model/code.h"

// Cubins are ELF files for machine 190, in ABI 7 or 8. docs/nvidia.md has the fields we use.
namespace gpuship::nvidia {

// True if the bytes start like a cubin; the ELF header is enough.
bool is_cubin(Bytes start);

// An image for the cubin, from its ELF header alone. The caller says where its bytes are.
Image describe_cubin(Bytes start);

Code read_cubin(Bytes cubin);

// True if the first bytes of a cubin prove that it has a kernel. False proves nothing.
bool cubin_start_shows_kernel(Bytes start);

}  // namespace gpuship::nvidia
