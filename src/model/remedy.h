#pragma once

#include <cstdint>
#include <string>

namespace gpuship {

// One change to an installation, which `doctor` turns into a command.
struct Remedy {
  enum class Kind : std::uint8_t {
    install,  // `detail` is a specifier
    upgrade,
    rebuild,    // from source, against what is installed
    reinstall,  // `detail` is its version
    uninstall,
    other_build,       // of a framework; `detail` is the build's tag
    leave_out_folder,  // of LD_LIBRARY_PATH; `detail` is the folder
    add_folder,
    add_to_path,  // on Windows
    add_dll_directory,
  };

  Kind kind = Kind::install;
  std::string package;
  std::string detail;
  // A framework that must stay as it is, and its version.
  std::string beside;
  std::string beside_version;
  bool by_conda = false;
  bool is_from_url = false;
  std::string conda_name;  // of a package that is not installed yet

  auto operator<=>(const Remedy&) const = default;
};

}  // namespace gpuship
