#pragma once

#include <set>
#include <string>
#include <vector>

#include "commands/plan/plan.h"

// Which GPUs a vendor's library serves, by the tables or by its files.
namespace gpuship::plan {

// One build of a library.
struct Support {
  std::string origin;                  // a version, or a path
  std::vector<std::string> platforms;  // empty if it is for any
  unsigned cuda = 0;
  bool device_link = false;
  std::set<std::string> gpus;  // "9.0", "gfx942"
  std::set<std::string> unknown_gpus;
};

// What the --with flags of one name ask for.
struct Wanted {
  std::string name;
  std::string label;
  const catalog::VendorLibrary* known = nullptr;
  std::optional<DottedVersion> version;
  std::vector<std::string> paths;
  std::vector<Support> from_files;
};

// NAME, NAME=VERSION or NAME=PATH. The files are not read yet. Throws CommandError.
std::vector<Wanted> parse_wanted(const std::vector<std::string>& flags,
                                 const catalog::Catalog& catalog);

enum class Use : std::uint8_t { yes, partly, no, unknown };
std::string_view name_of(Use use);

struct LibraryPlan {
  struct Gap {
    Device gpu;
    Target target;
    bool unknown = false;
    std::string upgrade;  // the first version that serves it, if one does
  };

  std::string name;
  std::string label;
  Support support;
  std::string absent;     // why this build cannot use it at all
  std::vector<Use> uses;  // for each of the plan's targets
  std::vector<Gap> gaps;
  std::vector<std::string> remarks;

  std::string title() const;
  bool is_usable() const;
  // Whether the code for the plan's target at `index` may call it.
  bool is_on(std::size_t index) const { return uses[index] <= Use::partly; }
};

// Throws CommandError if no table goes back to the version.
LibraryPlan judge_library(const Wanted& wanted, const Plan& plan, const catalog::Catalog& catalog);

}  // namespace gpuship::plan
