#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/version.h"

// The rows that `plan` and `toolkit` go by. docs/catalog.md describes each field.
namespace gpuship::catalog {

struct Platform {
  std::string name;
  std::vector<std::string> aliases;
  std::string host;
  bool windows = false;
  bool rocm = false;
  std::string manifest;
  std::string library_folder;
  std::string wheel_tag;
  std::string cibw_archs;
  std::string runner;
  Version first_cuda;
  Version first_python;
};

struct Component {
  std::vector<std::string> names;  // the newest first
  bool is_default = false;
  std::string split_from;
  bool needed = false;  // by the one that it was split from
};

struct VendorLibrary {
  std::string name;
  std::string label;
  bool amd = false;
  bool device_link = false;  // device code calls it
  std::string product;       // NVIDIA's folder of its manifests
  std::string component;
};

// It holds from its version until the next row for the same library and CUDA major.
struct LibraryRelease {
  std::string library;
  DottedVersion version;  // of ROCm, for AMD's
  unsigned cuda = 0;
  std::vector<std::string> platforms;
  std::vector<std::string> gpus;  // "9.0", "gfx942"
  std::vector<std::string> unknown_gpus;
};

}  // namespace gpuship::catalog
