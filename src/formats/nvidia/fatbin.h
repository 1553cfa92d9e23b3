#pragma once

#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/splice.h"
#include "model/new_image.h"

// Fatbin containers. NVIDIA does not document them; docs/nvidia.md has the layout, as observed in
// the output of CUDA 11.0 to 13.5.
namespace gpuship::nvidia {

inline constexpr std::string_view kFatbinMagic = "\x50\xED\x55\xBA";

// The container at the start of `bytes`, cut to its declared size.
Bytes container_bytes(Bytes bytes);

// Reads the entry headers and decodes nothing. Offsets in the result are those of the file that
// `container` was cut from.
Module read_container(Bytes container, Budget& budget);

// `container` with a fate for each image of `module`, which was read from it. The images of a pack
// must share theirs.
Splice write_container(Bytes container, const Module& module, const std::vector<NewImage>& fates);

// Containers laid end to end, with nothing but zeros between them.
std::vector<Module> read_containers(Bytes bytes, Budget& budget);

}  // namespace gpuship::nvidia
