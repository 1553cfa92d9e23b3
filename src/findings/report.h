#pragma once

#include <string>
#include <vector>

#include "compat/judgement.h"
#include "model/finding.h"

namespace gpuship::findings {

// A file that the loader may not load, for a fault of its own or of what it links.
struct Unloadable {
  std::string path;
  std::string_view effect;
  std::string file_at_fault;
  compat::LoadFailure cause;
};

// The answer of `check` for one input, as plain data.
struct Report : compat::Verdicts {
  std::vector<Finding> findings;  // errors first
  std::vector<Finding> accepted;  // by the policy
  std::vector<loader::Unresolved> not_checked;
  std::vector<Unloadable> unloadable;
  std::vector<DriverVersion> drivers;  // that were named
  bool followed_dependencies = false;
  bool lacks_symbols = false;      // as a saved listing does
  bool held_to_something = false;  // a GPU, a driver, an arch list or a size
  std::string platform;            // of its host files, if they have just one
  bool split = false;              // the input has several platforms, and a report for each
};

}  // namespace gpuship::findings
