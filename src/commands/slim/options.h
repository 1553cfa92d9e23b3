#pragma once

#include <optional>
#include <vector>

#include "base/work.h"
#include "compat/catalog/catalog.h"

namespace gpuship::slim {

struct Options {
  std::vector<Device> gpus;  // with none, every image stays
  bool keep_ptx = false;
  bool host_picked = false;
  bool strip_debug = false;
  bool compress = false;
  std::optional<int> level;  // if it is given, what is zstd already is tried again
  Limits limits;
};

// For the work on one file on disk.
struct Context {
  const Options& options;
  const catalog::Catalog& catalog;
  Work work;
  Spool& spool;
  NamePool& names;
};

}  // namespace gpuship::slim
