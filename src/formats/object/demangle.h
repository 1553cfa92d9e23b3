#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuship::object {

// The C++ name for a symbol, or the symbol itself if it is none.
std::string demangle(std::string_view symbol);

// The qualified name without template arguments and parameters, which all instances of one
// template share: "at::native::reduce_kernel".
// Namespaces that change with a build or a version are left out.
std::string family_name(std::string_view symbol);

// The demangled name without such namespaces, for matching a kernel across builds.
std::string stable_name(std::string_view symbol);

// CUB, Thrust and rocPRIM put their version in a namespace, and move kernels about between
// versions.
struct LibraryKernel {
  std::string name;  // "cub::DeviceScanKernel"
  std::string version;
};
std::optional<LibraryKernel> library_kernel(std::string_view symbol);

}  // namespace gpuship::object
