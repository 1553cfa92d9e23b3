#pragma once

#include <map>
#include <string>

#include "formats/archive/image_manifest.h"
#include "slim/package.h"

namespace gpuship::slim {

// The files of a saved image or an OCI layout.
struct SavedImage {
  archive::ImageFiles files;
  std::map<std::string, std::string> links;  // as `docker save` makes them, with where they lead
};

// Rewrites the layers that have something to lose, and says whether any had. Throws InputError.
bool slim_image(const std::string& path, SavedImage& saved, Outcome& outcome,
                const Context& context);

}  // namespace gpuship::slim
