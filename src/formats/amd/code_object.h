#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "model/code.h"

// Code objects are ELF files for machine 224, versions 2 to 6; see LLVM's AMDGPUUsage.
namespace gpuship::amd {

inline constexpr std::string_view kSpirvMagic = "\x03\x02\x23\x07";

bool is_code_object(Bytes start);

// An image for the code object, from its ELF header. The caller says where its bytes are.
Image describe_code_object(Bytes start);

// Without `figures`, only names and code sizes are read, which spares parsing the metadata.
Code read_code_object(Bytes object, bool figures);

// True if the names that it exports prove that it has a kernel. False proves nothing.
bool exports_kernel(Bytes object);

Code read_spirv(Bytes module);

}  // namespace gpuship::amd
