# Writes a header with an enum of the codes in `table`, so that one that is not there cannot compile.
function(gpuship_finding_codes output table)
  file(STRINGS "${table}" codes REGEX "^code = ")
  list(TRANSFORM codes REPLACE "^code = \"(.*)\"$" "\\1")
  list(SORT codes)
  list(JOIN codes "\",\n    \"" names)
  list(TRANSFORM codes REPLACE "-" "_")
  list(JOIN codes ",\n  " values)
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
// Made from data/findings.toml by cmake/finding_codes.cmake.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gpuship {

enum class FindingCode : std::uint8_t {
  @values@
};

inline constexpr auto kFindingCodes = std::to_array<std::string_view>({
    "@names@"});

inline std::string_view name_of(FindingCode code) {
  return kFindingCodes.at(static_cast<std::size_t>(code));
}

}  // namespace gpuship
]])
endfunction()
