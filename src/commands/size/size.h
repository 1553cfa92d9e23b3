#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "compat/catalog/catalog.h"
#include "scan/sizes.h"
#include "slim/options.h"

namespace gpuship::size {

using sizes::By;

struct Option {
  std::string action;
  std::int64_t saves = 0;
  bool estimated = false;
  std::string cost;
  std::optional<std::int64_t> saves_download;
  std::optional<slim::Options> cut;  // if `slim` can do it
  std::string command;
  bool was_tried = false;  // so both figures are those of `slim` itself
};

// A file that the input may do without.
struct Spare {
  enum class Kind : std::uint8_t { unused, duplicate, second_cuda };

  Kind kind = Kind::unused;
  std::string path;  // inside the input
  std::uint64_t bytes = 0;
  std::string other;  // the file that it repeats
};

// One set of flags, and what `slim` makes of the input with it.
struct Attempt {
  slim::Options cut;
  std::uint64_t bytes = 0;
};

struct Fit {
  std::uint64_t limit = 0;
  Attempt best;  // the smallest, if none fits
  std::string command;
  std::vector<std::string> costs;

  bool fits() const { return best.bytes <= limit; }
};

struct Report : sizes::Report {
  bool is_sampled = false;  // most images were not decoded
  std::vector<Option> options;
  std::vector<Spare> spares;
  std::optional<Fit> fit;
};

// For scan::Options::measure.
void measure(Image& image, Bytes decoded, Workspace& workspace);

// With GPUs, their costs are for those alone.
std::vector<Option> find_options(const std::vector<const Inventory*>& inventories,
                                 const Report& report, const std::vector<Device>& gpus,
                                 const catalog::Catalog& catalog);

// The largest first. Only in a folder can files be compared and searched.
std::vector<Spare> find_spares(const Inventory& inventory, ThreadPool& pool);

// The paths of the large libraries in a folder that nothing else in it links or names.
std::vector<std::string> find_unused_libraries(const Inventory& inventory, ThreadPool& pool);

}  // namespace gpuship::size
