#pragma once

#include <string>
#include <vector>

#include "formats/amd/data_layout.h"
#include "model/device.h"

namespace gpuship::compat {

// The files of one folder in which a ROCm library keeps kernels.
struct DataSet {
  amd::DataLibrary library = amd::DataLibrary::rocblas;
  std::string folder;
  std::vector<Target> indexes;  // one with no chip serves all
  std::vector<Target> code;
  std::string one_file;  // by which its package is found
};

// A rocBLAS without any data beside it gets an empty set.
std::vector<DataSet> find_data_sets(const Inventory& inventory);

// Tensile has an index for each chip beside the kernels.
bool is_tensile(const DataSet& set);
bool is_absent(const DataSet& set);

// By the target in the name of a file or a pack.
bool is_named_for(const Target& named, const Device& gpu);

bool serves(const DataSet& set, const Device& gpu);

// True if a missing set stops programs, as opposed to slowing them or sending them another way.
bool is_required(const DataSet& set, const std::vector<DataSet>& all, const Device& gpu);

}  // namespace gpuship::compat
