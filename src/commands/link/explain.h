#pragma once

#include <string>
#include <vector>

#include "compat/nvlink/predict.h"
#include "model/finding.h"

namespace gpuship::link {

// A symbol that a target lacks. Names are demangled, but for `symbol`.
struct Undefined {
  struct Definition {
    std::string path;
    std::vector<std::string> targets;
  };

  std::string symbol;
  std::string name;
  std::string path;  // of the object that needs it
  std::string caller;
  std::string kernel;
  std::vector<Definition> defined_in;  // for other targets
  std::string nearest;                 // if it is defined nowhere
};

struct Result {
  Target target;
  nvlink::Verdict verdict = nvlink::Verdict::unknown;
  std::string because;
  // Each container's path, and the image taken from it; that is empty if it is skipped.
  std::vector<std::pair<std::string, std::string>> images;
  std::vector<Undefined> undefined;
};

struct Report {
  std::vector<std::string> inputs;
  bool archives_only = false;
  std::size_t containers = 0;
  // Several if nothing says which one will be used. A verdict then holds for all of them.
  std::vector<Version> linkers;
  bool linker_inferred = false;
  std::vector<Result> results;
  std::vector<Finding> findings;
};

// Predicts the job's links, and puts them into words. `guarded` says that the caller is about to
// compile its calls out where they cannot link.
Report explain(const nvlink::Job& job, const nvlink::Options& options, bool guarded,
               const catalog::Catalog& catalog);

}  // namespace gpuship::link
