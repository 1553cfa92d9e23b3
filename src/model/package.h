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
    std::string pinned;     // the one version that it takes, if it is that strict
    std::string specifier;  // ">=2.1,<3"
    std::vector<std::string> extras;
    std::string marker;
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

  // What follows is known only from the files themselves, and not from a saved listing.
  std::vector<Requirement> extra_requirements;
  std::string folder;                   // that it is installed into, such as site-packages
  std::string installer;                // "pip", "uv", "conda"
  bool is_from_url = false;             // or from a folder or a file, and not by its name
  bool is_published = false;            // it is a file that came from a server
  std::vector<std::string> platforms;   // of its wheel's tags: "manylinux_2_28_x86_64"
  std::vector<std::string> lost_files;  // the names of libraries that it lists and that are gone
  std::optional<std::string> variant;   // the text of a wheel's variant.json

  // "torch 2.8.0".
  std::string title() const { return version.empty() ? name : name + " " + version; }
};

// A file with code, at a path for which several packages list different contents.
struct FileConflict {
  std::string path;
  std::vector<std::string> packages;  // their names
  std::string winner;                 // whose content is there, if any's is
};

// These take null for the files of no package.
inline bool is_installed(const Package* package) {
  return package != nullptr && package->installed;
}
inline bool is_published(const Package* package) {
  return package != nullptr && package->is_published;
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
  bool by_name = false;           // in a string, and not in an import statement
  std::string place;              // "pkg/__init__.py:12"
  bool adds_dll_folders = false;  // the source calls os.add_dll_directory somewhere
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
