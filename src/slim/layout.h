#pragma once

#include <optional>
#include <string>

#include "slim/image.h"

// A container image that is a folder. All of it throws CommandError.
namespace gpuship::slim {

// What the scan's paths of its files start with, if the input is the root of one.
std::optional<std::string> layout_name(const Inventory& inventory);

SavedImage read_layout(const std::string& folder);
std::uint64_t bytes_of(const SavedImage& image);

// Puts `image` into `folder`, which is empty or is `original`, the folder of `old`. At every moment
// that holds one whole image.
void write_layout(const SavedImage& image, const SavedImage& old, const std::string& original,
                  const std::string& folder);

}  // namespace gpuship::slim
