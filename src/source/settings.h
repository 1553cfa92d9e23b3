#pragma once

#include <optional>
#include <string>
#include <vector>

#include "source/download.h"

// Where the user's installers get packages from. All of it throws CommandError.
namespace gpuship::source {

struct Index {
  enum class Origin : std::uint8_t {
    named,  // by a flag or a requirements file
    pip,
    uv,
    standard,
    framework,  // that the catalog knows for a package
  };

  std::string address;  // a URL, perhaps with credentials, or a folder
  Origin origin = Origin::named;
  bool is_main = false;
  bool is_flat = false;      // one page or folder with all of its files, as for --find-links
  bool is_explicit = false;  // only for `packages`
  std::vector<std::string> packages;  // that come from here alone
  std::string authorization;
};

struct NamedIndexes {
  std::vector<std::string> main;
  std::vector<std::string> extra;
  std::vector<std::string> flat;
  std::vector<std::string> trusted_hosts;
  bool no_index = false;
};

struct Settings {
  std::vector<Index> indexes;  // in the order in which they are asked
  // All that have credentials, which serve their URLs in lock files too.
  std::vector<Index> logins;
  Access access;  // for every host
  std::vector<std::string> trusted_hosts;
};

// Those of pip and uv, with `named` on top. If that has a main index, only its indexes are asked.
Settings python_settings(const NamedIndexes& named);

// Those of conda. An index is a channel.
Settings conda_settings(const std::vector<std::string>& named_channels);

}  // namespace gpuship::source
