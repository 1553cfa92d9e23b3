#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/archive/tar_editor.h"
#include "formats/codec/stream.h"
#include "slim/options.h"
#include "slim/report.h"

namespace gpuship::slim {

// zstd's levels: that of conda's own tools, and one that gets through gigabytes.
inline constexpr int kLevelOfPackages = 19;
inline constexpr int kLevelOfLayers = 6;

// In a temporary file, if it was compressed. Throws InputError.
Buffer plain_tar(const Buffer& file, const Work& work);

// A tar that may be compressed. All of it throws InputError.
struct Tar {
  Tar(const Buffer& file, const Work& work);

  // As it is by now, compressed as it was.
  Splice packed(int zstd_level, const Work& work) const;
  // That `file` unpacks to that. Returns the plain tar.
  Buffer verify(const Buffer& file, const Work& work) const;

  std::optional<codec::StreamFormat> format;
  archive::TarEditor editor;
};

// Edits tars that unpack over each other: the layers of an image, the parts of a conda package, or
// one alone. `label` tells an image from the others in its `archive`. Throws InputError.
std::vector<FileChange> slim_layers(std::vector<Tar>& tars, const std::string& archive,
                                    const std::string& label, const Context& context);

}  // namespace gpuship::slim
