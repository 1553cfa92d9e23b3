#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// The variant.json of a wheel, after PEP 825. All of it throws InputError.
namespace gpuship::python {

// The values of each feature, by its namespace and its name.
using Properties = std::map<std::pair<std::string, std::string>, std::vector<std::string>>;

struct WheelVariant {
  std::string label;
  Properties properties;
};

WheelVariant read_variant(std::string_view text);

// What else `old` says stays. Without it, the result is in the form that variantlib 0.2 reads.
std::string write_variant(const WheelVariant& variant, std::string_view old);

}  // namespace gpuship::python
