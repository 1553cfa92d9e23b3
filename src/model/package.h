#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/version.h"

namespace gpuship {

// A distribution: a package file, or what an installer made of one.
struct Package {
  enum class Kind : std::uint8_t { python, conda, debian };

  struct Requirement {
    std::string name;
    std::string pinned;  // the one version that it takes, if it is that strict
  };

  Kind kind = Kind::python;
  std::string name;
  std::string version;
  bool installed = false;
  // The package file, or else those of its installed files that hold or compile code.
  std::vector<std::string> files;
  std::vector<Requirement> requirements;  // without those of extras
  // The toolkit that a framework declares, and by which other packages pick their libraries.
  std::optional<Version> cuda;
  std::optional<Version> rocm;

  // "torch 2.8.0".
  std::string title() const { return version.empty() ? name : name + " " + version; }
};

// These take null for the files of no package.
inline bool is_installed(const Package* package) {
  return package != nullptr && package->installed;
}
inline std::string name_of(const Package* package) {
  return package == nullptr ? "" : package->name;
}

// In the form in which names are compared: "Foo_bar" gives "foo-bar".
std::string normal_package_name(std::string_view name);

// How a package's Python source refers to a library. The values run from weak to strong.
struct PythonUse {
  enum class Kind : std::uint8_t {
    none,
    in_function,
    under_if,
    under_try,
    plain,      // at the top level of a module
    at_import,  // and importing the package gets there
  };

  Kind kind = Kind::none;
  bool by_name = false;  // in a string, and not in an import statement
  std::string place;     // "pkg/__init__.py:12"
};

std::string_view name_of(Package::Kind kind);
std::string_view name_of(PythonUse::Kind kind);

// Finds the package of a file. It points into its argument.
class Owners {
 public:
  Owners() = default;
  explicit Owners(const std::vector<Package>& packages);

  // Null if it has none.
  const Package* of(std::string_view path) const;

 private:
  std::map<std::string_view, const Package*> by_file_;
};

}  // namespace gpuship
