#pragma once

#include <string_view>

// What a library's name says about it. This decides what is worth mentioning; no verdict rests on
// it.
namespace gpuship::loader {

// The C and C++ runtimes, Python, and the DLLs of Windows.
bool is_system_library(std::string_view name);
// Part of NVIDIA's driver, also under the name that auditwheel or delvewheel gives it.
bool is_driver_library(std::string_view name);
bool is_hip_runtime(std::string_view name);

bool is_gpu_library(std::string_view name);

}  // namespace gpuship::loader
