#pragma once

#include <set>
#include <string>
#include <vector>

#include "commands/release_search.h"

namespace gpuship::doctor {

// What the indexes have for the packages that must change.
struct FoundReleases {
  std::vector<std::string> commands;
  std::vector<std::string> cautions;
  std::set<std::string> settled;      // by those commands, or by being kept
  std::set<std::string> without_any;  // that no release fits
  std::set<std::string> new_frameworks;
  std::set<std::string> asked;
  bool is_whole = true;
};

FoundReleases find_releases(const findings::Report& report, const findings::Options& options,
                            const Host& host, Remote& remote, const catalog::Catalog& catalog,
                            ThreadPool& pool);

}  // namespace gpuship::doctor
