#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/python/wheel_name.h"
#include "source/client.h"
#include "source/settings.h"

namespace gpuship::source {

// One file that an installer could take for a package.
struct Release {
  Package::Kind kind = Package::Kind::python;
  std::string name;
  std::string version;
  RemoteFile file;
  std::optional<Index> index;  // unless its address was given

  bool is_source = false;  // and no wheel
  std::optional<std::string> yanked;
  std::optional<std::string> metadata_digest;  // as in python::IndexFile

  std::string build;  // of a conda package
  std::vector<std::string> depends;

  std::string title() const { return name + " " + version; }
  // As an input.
  std::string pinned() const {
    return kind == Package::Kind::conda ? "conda:" + name + "=" + version : name + "==" + version;
  }
};

// A release that the specifier allows, and that is passed over all the same.
struct Skipped {
  enum class Why : std::uint8_t { yanked, prerelease, no_wheel, other_platform, other_hash };

  std::string version;
  Why why = Why::yanked;
  std::string detail;  // the reason of a yank, or what its files are for
};

struct Choice {
  std::vector<Release> releases;    // the one that an installer takes first
  std::vector<Skipped> skipped;     // the newest first
  std::vector<std::string> others;  // the versions that the specifier rules out
  std::vector<std::string> asked;   // each index, as it can be shown
};

struct Wish {
  std::string specifier;
  python::Platform platform;
  bool takes_prereleases = false;
  bool takes_yanked = false;
  bool takes_source = false;
  std::vector<std::string> digests;  // of which the file must have one, if there are any
};

// "Python 3.12 on linux-64".
std::string describe(const python::Platform& platform);
std::string describe(const Skipped& skipped);
// For a choice without a release.
std::string why_none(const std::string& name, const Wish& wish, const Choice& choice);

}  // namespace gpuship::source
