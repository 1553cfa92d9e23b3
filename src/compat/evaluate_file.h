#pragma once

#include <set>
#include <vector>

#include "compat/input.h"
#include "compat/judgement.h"
#include "compat/problem.h"

namespace gpuship::compat {

// What an input is judged for.
struct Machine {
  const Device& gpu;
  Software software;
  bool device_only = false;        // the CPU that the GPU comes with is left out
  std::set<const Part*> accepted;  // whose gaps the policy accepts

  bool has_other_cpu_than(const Library& library) const {
    return !device_only && !gpu.host.empty() && !library.host.empty() && library.host != gpu.host;
  }
};

struct FileEvaluation {
  const Library* library = nullptr;
  Judgement judgement;
  std::vector<Problem> problems;
  std::vector<Classification> parts;
  bool accepted = false;  // nothing of it loads, and the policy accepts that

  // Filled in once the package's other files are judged.
  enum class Weight : std::uint8_t {
    counts,
    excused,
    against_intent,  // it would be excused but for a policy or an arch list
    passed_over,
  };
  Weight weight = Weight::counts;
  Standing standing;
  Standing excuse;  // what it is by itself, which its set or the policy may hide
};

// Runs the four steps for one of the input's libraries, which must be of the GPU's vendor.
FileEvaluation evaluate_file(const Input& input, const Library& library, const Machine& machine,
                             const catalog::Catalog& catalog);

}  // namespace gpuship::compat
