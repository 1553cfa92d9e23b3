#pragma once

#include <string>

#include "slim/image.h"

// A container image that is a folder. All of it throws CommandError.
namespace gpuship::slim {

// Whether the input is the root of one.
bool is_layout(const Inventory& inventory);

SavedImage read_layout(const std::string& folder);
std::uint64_t bytes_of(const SavedImage& image);

// Makes `folder`, which holds `old`, hold `image`. At every moment it is one of the two.
void write_layout(const SavedImage& image, const SavedImage& old, const std::string& folder);

}  // namespace gpuship::slim
