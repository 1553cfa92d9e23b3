#pragma once

#include <map>
#include <string_view>

#include "commands/toolkit/recipe.h"

namespace gpuship::toolkit {

// One of NVIDIA's redistrib_<version>.json.
class Manifest {
 public:
  // Throws InputError.
  Manifest(const std::string& product, std::string_view text);

  std::vector<std::string> components() const;
  bool has(const std::string& component) const { return entries_.contains(component); }
  // Null if it has none for that platform and CUDA major.
  const Archive* find(const std::string& component, const std::string& platform,
                      unsigned cuda) const;
  // Whether the component has the platform, for whatever CUDA major.
  bool has(const std::string& component, const std::string& platform) const;

 private:
  // By component, then by "linux-sbsa" or "linux-sbsa cuda13".
  std::map<std::string, std::map<std::string, Archive>> entries_;
};

}  // namespace gpuship::toolkit
