#pragma once

#include <string>
#include <vector>

#include "base/work.h"
#include "formats/archive/zip_lookahead.h"
#include "scan/contents.h"
#include "scan/scan.h"

namespace gpuship::scan {

enum class Origin : std::uint8_t {
  in_folder,
  named,  // by the user, rather than a folder above it
  downloaded,
  layer,  // of an image in a registry
};

// Everything in one file, through any archives nested in it.
Contents descend(const std::string& path, Origin origin, const Buffer& file, const Options& options,
                 NamePool& names, const Work& work, archive::ZipLookahead* lookahead = nullptr);

}  // namespace gpuship::scan
