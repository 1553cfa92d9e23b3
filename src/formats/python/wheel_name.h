#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/version.h"
#include "formats/python/requirement.h"

// What the name of a wheel or a source archive says, and which machines take a wheel: PEPs 425, 427
// and 600.
namespace gpuship::python {

// What packages are picked for. Whatever is not known rules nothing out.
struct Platform {
  bool windows = false;
  std::string cpu;  // "x86-64", "aarch64"
  std::optional<Version> glibc;
  std::optional<Version> python;
  bool free_threaded = false;

  MarkerValues marker_values() const;
};

struct FileName {
  std::string project;  // in the normal form
  std::string version;
  bool is_wheel = false;
  std::string build;
  std::vector<std::string> pythons;
  std::vector<std::string> abis;
  std::vector<std::string> platforms;
  std::string label;  // of a variant, after PEP 825
};

std::optional<FileName> read_file_name(std::string_view name);

// Of the wheels of one release, pip takes that with the greatest. Nothing if it does not fit.
using Preference = std::vector<std::uint64_t>;
std::optional<Preference> preference_of(const FileName& wheel, const Platform& platform);

// The one version that it is for, if it is that strict.
std::optional<Version> python_of(const FileName& wheel);

// As in `Requires-Python`. Any patch release of the version will do.
bool admits_python(std::string_view specifier, const Version& python);

}  // namespace gpuship::python
