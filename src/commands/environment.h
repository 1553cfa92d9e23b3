#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/inventory.h"

namespace gpuship {

// Where the packages are that one Python imports.
struct Environment {
  enum class Kind : std::uint8_t { virtual_environment, conda, system, other };

  Kind kind = Kind::other;
  std::string name;                // as the user knows it
  std::vector<std::string> paths;  // to scan; an earlier one's packages hide a later one's
  std::string python;              // empty if it is not known
  bool is_active = false;          // plain `pip` and `conda` mean this one
  bool made_by_uv = false;
  std::optional<Version> python_version;
  std::string site;                      // where pip installs; empty if it is not known
  std::vector<std::string> dll_folders;  // on Windows: where the interpreter itself is
  std::string conda = "conda";           // or mamba or micromamba, whichever made it

  // The first words of a command such as `pip install`, for this environment.
  std::vector<std::string> pip(const std::string& verb) const;
};

// The one that was named, or else the active one. Throws CommandError.
Environment find_environment(const std::optional<std::string>& named);

// With their files.
void remove_packages(Inventory& inventory, const std::function<bool(const Package&)>& is_unwanted);
// Takes out the packages that Python never gets to, and their files.
void drop_hidden_packages(const Environment& environment, Inventory& inventory);

}  // namespace gpuship
