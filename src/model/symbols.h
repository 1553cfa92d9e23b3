#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/version.h"

namespace gpuship {

// What a file asks of one library: a symbol version on Linux, or only that DLL on Windows.
struct VersionNeed {
  std::string library;
  std::string version;
  bool weak = false;  // ld.so only warns of its absence
};

// The glibc release that a version such as "GLIBC_2.34" came with.
std::optional<Version> glibc_of(std::string_view version);
// Null if none is of glibc.
const VersionNeed* newest_glibc_need(const std::vector<VersionNeed>& needs);

// The dynamic symbols of a shared library or a program.
struct Symbols {
  static constexpr std::uint32_t kNone = UINT32_MAX;

  // One that the file cannot load without.
  struct Import {
    std::string name;
    std::uint32_t need = kNone;  // in Loadable::version_needs
  };

  struct Export {
    std::uint64_t key = 0;
    std::uint32_t version = kNone;
    bool hidden = false;
  };

  std::vector<Import> imports;
  std::vector<Export> exported;       // in the order of their keys
  std::vector<std::string> versions;  // that it defines
  bool is_python_module = false;
  bool exports_new_strings = false;  // of libstdc++'s C++11 ABI

  // A `hidden` one is not the default version of its name, and has to be asked for.
  void add_export(std::string_view name, std::uint32_t version = kNone, bool hidden = false);
  // Call it once, after the last export.
  void finish();

  // An environment exports a million long names, so only their hashes are kept.
  static std::uint64_t key_of(std::string_view name);
  // By ld.so's rules. An empty version takes the default one.
  bool exports(std::uint64_t key, std::string_view version) const;
};

}  // namespace gpuship
