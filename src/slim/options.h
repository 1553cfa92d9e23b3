#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/work.h"
#include "compat/catalog/catalog.h"

namespace gpuship::slim {

struct Options {
  std::vector<Device> gpus;  // with none, every image stays
  bool keep_ptx = false;
  bool host_picked = false;
  bool strip_debug = false;
  bool strip_host = false;
  bool compress = false;
  std::optional<int> level;           // if it is given, what is zstd already is tried again
  std::vector<std::string> drops;     // patterns
  bool spares_nvidias_files = false;  // whose licence lets them be passed on only as they are
  Limits limits;

  bool cuts_gpu_code() const { return !gpus.empty() || compress || strip_debug; }
};

class Plan;

// For the work on one file on disk.
struct Context {
  const Options& options;
  const Plan& plan;
  const catalog::Catalog& catalog;
  Work work;
  Spool& spool;
  NamePool& names;
};

}  // namespace gpuship::slim
