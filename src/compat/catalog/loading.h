#pragma once

#include <string>
#include <vector>

#include "base/version.h"

// The rows that the loader model and `doctor` go by. docs/catalog.md describes each field.
namespace gpuship::catalog {

// What importing a framework loads, before any extension of it is loaded.
struct Framework {
  std::string package;
  std::string conda;
  std::string folder;                   // of its libraries, from site-packages
  std::string first;                    // opened globally
  std::vector<std::string> preload_in;  // folders, with {name} and {cuda}
  std::string last;
  std::string index;                    // with {tag}
  std::vector<std::string> companions;  // that the index has for each build too
};

// What some releases of it open by path, between its first library and its last.
struct FrameworkPreload {
  std::string package;
  std::string releases;
  std::vector<std::string> libraries;  // "cublas/libcublas.so.*"
};

// A package that refuses to be imported beside a framework for another CUDA than its own.
struct SameCuda {
  std::string package;
  std::string releases;
  std::string framework;
  bool minor = false;  // and not only the major version
};

struct FrameworkBuild {
  std::string package;
  std::string tag;  // "cu126"
  Version cuda;
  std::string host;
  unsigned oldest = 0;  // compute capabilities
  unsigned newest = 0;
  std::string releases;  // a specifier
};

// The packages that have one of NVIDIA's libraries.
struct LibrarySource {
  std::vector<std::string> files;  // patterns for library_stem
  std::string wheel;
  bool always_suffixed = false;  // as the others are only up to CUDA 12
  std::string conda;
  std::vector<std::string> majors;  // "12=11": the major in its name, for each CUDA's
};

// What users see when something fails, and would ask `explain` about.
struct Symptom {
  std::string name;
  std::vector<std::string> numbers;
  std::vector<std::string> words;  // in lower case
  std::string meaning;
  std::vector<std::string> codes;
  std::string next;
};

}  // namespace gpuship::catalog
