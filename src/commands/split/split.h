#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "base/outputs.h"
#include "commands/reporter.h"
#include "compat/judgement.h"
#include "formats/python/variant.h"
#include "model/finding.h"
#include "slim/options.h"

namespace gpuship::splitting {

// What tells the wheels apart.
enum class Mark : std::uint8_t { local, name, variant };
inline constexpr std::array<std::string_view, 3> kMarkNames = {"local", "name", "variant"};

struct Part {
  std::string path;
  std::string name;
  std::string version;
  std::string label;
  python::Properties properties;  // of a variant
  std::uint64_t bytes = 0;
  std::vector<compat::Result> results;  // of the wheel as it was written
  bool replaced = false;
};

struct Report {
  std::string input;
  std::uint64_t bytes = 0;
  Mark mark = Mark::local;
  bool written = false;
  std::vector<Part> parts;
  std::vector<Finding> findings;
};

struct Request {
  std::vector<std::vector<Device>> groups;  // one wheel for each
  Mark mark = Mark::local;
  std::string folder;
  bool force = false;
  bool dry_run = false;
};

// No wheel gets its name before all have been judged. Throws CommandError and InputError.
Report split_wheel(const Inventory& inventory, const Request& request, const slim::Options& options,
                   const Outputs& outputs, const catalog::Catalog& catalog, ThreadPool& pool,
                   Progress& progress);

const Formats<Report>& formats();

}  // namespace gpuship::splitting
