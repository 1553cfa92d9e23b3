#pragma once

#include <vector>

#include "compat/input.h"
#include "findings/make.h"

// What is wrong with how an input was put together, on any GPU.
namespace gpuship::findings {

// A wheel without GPU code must not pass on the strength of the same project's other wheels.
std::vector<Finding> find_emptied_packages(const Inventory& inventory,
                                           const catalog::Catalog& catalog);

// For wheels that need a newer glibc than their tags promise.
std::vector<Finding> find_false_tags(const compat::Input& input, const catalog::Catalog& catalog);

Finding describe_false_libcuda(const Device& gpu, const catalog::Catalog& catalog);

std::vector<Finding> find_bundled_drivers(const Inventory& inventory,
                                          const catalog::Catalog& catalog);

}  // namespace gpuship::findings
