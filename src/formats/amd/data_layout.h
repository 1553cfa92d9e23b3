#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/inventory.h"

// Where rocBLAS, hipBLASLt, MIOpen and AOTriton look for their kernels. They go by file names, so
// we do too. docs/amd.md lists the names.
namespace gpuship::amd {

enum class DataLibrary : std::uint8_t { rocblas, hipblaslt, miopen, aotriton };

struct DataFile {
  DataLibrary library = DataLibrary::rocblas;
  std::string folder;     // that holds the whole set
  bool is_index = false;  // a Tensile catalog, as opposed to code
  // The chip is empty for a file that serves all. An AOTriton pack may end in x, as in gfx110x.
  Target target;

  // So its content must bear its name out.
  bool holds_code() const { return !is_index && library != DataLibrary::miopen; }
};

std::optional<DataFile> data_file(std::string_view path);

// The chip in a name that Tensile gave, such as a catalog of solutions or hipSPARSELt's code. Empty
// for any other.
std::string tensile_chip(std::string_view path);

// Windows has MIOpen's databases in bin/, where only the library beside them says whose they are.
bool needs_library_beside(const DataFile& file);
bool is_miopen_library(std::string_view path);

std::string_view name_of(DataLibrary library);

}  // namespace gpuship::amd
