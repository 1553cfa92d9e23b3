#pragma once

#include <string_view>
#include <vector>

#include "base/thread_pool.h"
#include "model/inventory.h"
#include "scan/text_file.h"

namespace gpuship::scan {

// The files of one package.
struct PythonScope {
  std::vector<const TextFile*> sources;
  std::vector<Loadable*> libraries;
};

// What a package's own tests load or compile says nothing of what its users run.
bool is_a_test(std::string_view path);

// Gives each library the strongest use that the sources make of it.
void find_python_uses(const PythonScope& scope, ThreadPool& pool);

}  // namespace gpuship::scan
