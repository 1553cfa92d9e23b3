#pragma once

#include <string>
#include <string_view>

#include "compat/catalog/catalog.h"

// What a library's name says about it.
namespace gpuship::loader {

// "libcuda-1a2b3c4d.so.1" gives "cuda".
std::string stem_of(std::string_view name);

// Null if the catalog has no row for it.
const catalog::VendorFile* vendor_file(std::string_view name, const catalog::Catalog& catalog);

// The C and C++ runtimes, Python, and the DLLs of Windows.
bool is_system_library(std::string_view name);
// Part of NVIDIA's driver, also under the name that auditwheel or delvewheel gives it.
bool is_driver_library(std::string_view name);
bool is_hip_runtime(std::string_view name);

bool is_gpu_library(std::string_view name);

}  // namespace gpuship::loader
