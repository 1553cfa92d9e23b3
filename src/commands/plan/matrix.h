#pragma once

#include <functional>

#include "commands/plan/support.h"
#include "model/finding.h"

// One plan for each toolkit and platform, with the Pythons that exist there.
namespace gpuship::plan {

struct Python {
  Version version;
  bool free_threaded = false;

  std::string text() const;  // "3.13t"
  bool operator==(const Python&) const = default;
};

// "3.11", "3.13t", "cp312". Throws CommandError.
std::vector<Python> parse_pythons(const std::vector<std::string>& lists);

struct Axes {
  std::vector<Toolkit> toolkits;
  std::vector<const catalog::Platform*> platforms;
  std::vector<Python> pythons;
  // Nothing stands for all that a toolkit has.
  std::function<std::optional<std::vector<Device>>(const catalog::Platform&)> gpus_on;
  // The libraries as that toolkit links them.
  std::function<std::vector<Wanted>(const Toolkit&)> libraries_for;
};

struct MatrixCell {
  Plan plan;
  std::vector<LibraryPlan> libraries;
  std::optional<Python> python;
};

struct Matrix {
  std::vector<MatrixCell> cells;
  std::vector<std::string> dropped;   // a sentence for each cell, GPU or library that is left out
  std::vector<std::string> unserved;  // the GPUs that are in no cell
  std::vector<Finding> findings;
};

// `options` gives all but the toolkit and the platform.
Matrix make_matrix(const Axes& axes, const Options& options, const catalog::Catalog& catalog);

}  // namespace gpuship::plan
