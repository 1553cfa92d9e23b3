#pragma once

#include "scan/contents.h"

namespace gpuship::scan {

// Replaces what was found in the layers of each container image by its final file system: what an
// upper layer deletes or replaces is dropped, and paths become those inside the image.
void flatten_images(Contents& contents);

}  // namespace gpuship::scan
