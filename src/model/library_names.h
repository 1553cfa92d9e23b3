#pragma once

#include <string>
#include <string_view>

// What a library's name says about it.
namespace gpuship {

// "libcuda-1a2b3c4d.so.1" gives "cuda".
std::string library_stem(std::string_view name);

// "libcudart.so.12" and "cudart64_12.dll" both give "cudart" and "12".
struct NumberedName {
  std::string stem;
  std::string major;  // empty if the name has none
};
NumberedName numbered_name(std::string_view name);

// The C and C++ runtimes, Python, and the DLLs of Windows.
bool is_system_library(std::string_view name);
// Part of NVIDIA's driver, also under the name that auditwheel or delvewheel gives it.
bool is_driver_library(std::string_view name);
bool is_hip_runtime(std::string_view name);

// Known to hold kernels.
bool is_gpu_library(std::string_view name);
// One of those, or a runtime or a compiler of CUDA or ROCm.
bool is_of_gpu_toolkit(std::string_view name);

}  // namespace gpuship
