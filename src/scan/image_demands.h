#pragma once

#include <string>

#include "formats/archive/image_manifest.h"
#include "model/inventory.h"
#include "scan/file_tree.h"

namespace gpuship::scan {

// As NVIDIA's container toolkit reads them. The paths of `loadables` start with `root`.
ImageDemands demands_of(const archive::ContainerImage& image, const FileTree& tree,
                        const std::string& root, const std::vector<Loadable>& loadables);

}  // namespace gpuship::scan
