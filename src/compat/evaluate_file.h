#pragma once

#include <vector>

#include "compat/input.h"
#include "compat/judgement.h"
#include "compat/problem.h"

namespace gpuship::compat {

// What an input is judged for.
struct Machine {
  const Device& gpu;
  Software software;
  bool device_only = false;  // the CPU that the GPU comes with is left out

  bool has_other_cpu_than(const Library& library) const {
    return !device_only && !gpu.host.empty() && !library.host.empty() && library.host != gpu.host;
  }
};

struct FileEvaluation {
  const Library* library = nullptr;
  Judgement judgement;
  std::vector<Problem> problems;
  std::vector<Classification> parts;
};

// Runs the four steps for one of the input's libraries, which must be of the GPU's vendor.
FileEvaluation evaluate_file(const Input& input, const Library& library, const Machine& machine,
                             const catalog::Catalog& catalog);

}  // namespace gpuship::compat
