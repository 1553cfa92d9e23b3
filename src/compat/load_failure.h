#pragma once

#include <cstdint>
#include <string>

namespace gpuship::compat {

// Why a file does not load, as the cause and not the symptom. docs/loading.md has the evidence
// that each takes.
struct LoadFailure {
  enum class Kind : std::uint8_t {
    system_too_old,
    shadowed,
    overwritten,
    deleted,
    not_installed,
    cpu_build,
    string_abi,
    other_release,
    other_build,
    other_major,
    other_cuda,
    missing,
    undefined,
    off_path,
    by_hand,
  };

  Kind kind = Kind::missing;
  std::string library;
  std::string package;  // that the library is of, or should come from
  std::string wanted;   // a specifier, a symbol version, or the vendor's name for the library
  std::string present;  // in its place: a version, a library or a folder

  auto operator<=>(const LoadFailure&) const = default;
};

}  // namespace gpuship::compat
