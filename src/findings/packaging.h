#pragma once

#include <vector>

#include "compat/loader/follow.h"
#include "findings/make.h"

// What is wrong with how an input was put together, on any GPU.
namespace gpuship::findings {

// A wheel without GPU code must not pass on the strength of the same project's other wheels.
std::vector<Finding> find_emptied_packages(const Inventory& inventory,
                                           const catalog::Catalog& catalog);

// Of the GPU libraries that are linked, if the user asked to follow them.
std::vector<Finding> find_missing_libraries(const loader::Closure& closure,
                                            const catalog::Catalog& catalog);

std::vector<Finding> find_bundled_drivers(const Inventory& inventory,
                                          const catalog::Catalog& catalog);

}  // namespace gpuship::findings
