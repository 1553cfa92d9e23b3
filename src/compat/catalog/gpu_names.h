#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compat/catalog/catalog.h"

namespace gpuship::catalog {

// "9.0", "90", "sm_90", "compute_90a", "9.0+PTX", "90-real".
std::optional<unsigned> parse_capability(std::string_view text);

// "gfx90a", "GFX90A:xnack-". A generic target is no GPU.
std::optional<Target> parse_gfx(std::string_view text);

// Null unless the name has one architecture.
const Product* find_product(std::string_view typed, const Catalog& catalog);

// The items of lists that are split on commas and semicolons.
std::vector<std::string> split_lists(const std::vector<std::string>& lists);

// What the name "local" stands for, where it is allowed.
using LocalGpus = std::vector<Device> (*)(const Catalog&);

// The GPUs in the order typed, each once. A generation stands for its capabilities, Jetsons
// apart. Throws CommandError for a name that is not known, or that fits several architectures.
std::vector<Device> parse_gpus(const std::vector<std::string>& lists, const Catalog& catalog,
                               LocalGpus local = nullptr);

}  // namespace gpuship::catalog
