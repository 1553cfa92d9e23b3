#pragma once

#include <string>
#include <vector>

#include "source/installation.h"

namespace gpuship::source {

// What -r names: one lock file, or requirements files with all that they include.
class RequirementFiles {
 public:
  // Throws CommandError.
  RequirementFiles(const std::vector<std::string>& paths, std::vector<std::string> extras);

  // That the files name.
  const NamedIndexes& indexes() const { return indexes_; }
  // Then nothing is missing from it.
  bool is_lock() const { return !lock_.empty(); }

  // As Installer::PinsFor. Throws InputError.
  std::optional<std::vector<PlacedPin>> pins_for(const python::Platform& platform) const;

 private:
  void read(const std::string& path, bool is_constraint, unsigned depth);

  std::vector<std::string> extras_;
  std::string lock_;
  std::string lock_folder_;
  std::vector<PlacedPin> pins_;
  std::vector<python::Pin> constraints_;
  NamedIndexes indexes_;
};

}  // namespace gpuship::source
