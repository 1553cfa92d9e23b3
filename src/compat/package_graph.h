#pragma once

#include <set>
#include <vector>

#include "compat/library.h"
#include "compat/load_problems.h"
#include "compat/loader/links.h"

namespace gpuship::compat {

// A package with GPU code or a compiler for it, or one that cannot be imported. The files of no
// package make one too.
struct GpuPackage {
  const Package* package = nullptr;
  bool compiles_at_run_time = false;
  bool is_vendors = false;             // all its GPU code is in libraries that the catalog knows
  std::set<const Package*> stands_on;  // directly or through others
  std::size_t dependents = 0;
  std::vector<const Loadable*> compilers;  // that it ships
  bool is_at_fault = false;                // a file of its own lacks a library or a symbol
  // Of a file without kernels that it cannot do without.
  const LoadProblem* load_problem = nullptr;
  bool imports_in_spite_of_it = true;
  std::optional<LoadFailure> refusal;  // by its own check of its framework
};

// What others stand on comes first, and vendors' libraries last: users act on what brought them.
// `others` own ROCm's kernel data.
std::vector<GpuPackage> find_gpu_packages(const std::vector<Library>& libraries,
                                          const std::vector<const Package*>& others,
                                          const Inventory& inventory, const Owners& owners,
                                          const loader::Links& links,
                                          const LoadProblems& load_problems);

}  // namespace gpuship::compat
