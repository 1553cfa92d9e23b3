#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/package.h"

// Versions, specifiers and markers of Python distributions, after PEP 440 and PEP 508. Each gives
// nothing for text that it does not understand.
namespace gpuship::python {

// "torch[a,b] (>=2,<3) ; python_version < '3.11'".
Package::Requirement read_requirement(std::string_view text);

// Local parts, as in "+cu126", are left out.
std::optional<std::strong_ordering> compare_versions(std::string_view a, std::string_view b);
bool is_version(std::string_view text);
// "cu126" of "2.8.0+cu126"; empty if it has none.
std::string_view local_tag(std::string_view version);
// "2.8.0" of that.
std::string public_version(std::string_view version);
// Of development too.
bool is_prerelease(std::string_view version);
// The version that a specifier leaves no choice of but for its last parts, as "==1.2.*" does.
std::optional<std::string> pin_in(std::string_view specifier);
// `specifier` is such as ">=2.1,!=2.3.*".
std::optional<bool> satisfies(std::string_view version, std::string_view specifier);

// The values of "extra", "extras" and "dependency_groups" are names with spaces between them.
using MarkerValues = std::map<std::string, std::string, std::less<>>;
// Nothing too if it turns on a variable that has no value.
std::optional<bool> marker_holds(std::string_view marker, const MarkerValues& values);

}  // namespace gpuship::python
