#pragma once

#include "formats/archive/image_manifest.h"
#include "scan/contents.h"
#include "scan/file_tree.h"

namespace gpuship::scan {

bool is_ld_cache(std::string_view path);

// `flat` has the image's files under `root`.
System system_of(const archive::ContainerImage& image, const FileTree& tree,
                 const std::string& root, const Contents& flat);

}  // namespace gpuship::scan
