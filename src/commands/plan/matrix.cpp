#include "commands/plan/matrix.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "commands/plan/findings.h"

namespace gpuship::plan {
namespace {

constexpr Version kFirstFreeThreaded{3, 13};

Python parse_python(std::string_view typed) {
  const std::string lower = lower_case(typed);
  std::string_view text = lower;
  const bool free_threaded = strip_suffix(text, "t");
  if (!strip_prefix(text, "cp")) strip_prefix(text, "py");
  const bool tag = text.starts_with('3') && !contains(text, ".");
  const auto version = Version::parse(tag ? "3." + std::string(text.substr(1)) : std::string(text));
  // YAML turns an unquoted 3.10 into 3.1.
  if (!version || version->major != 3 || version->minor < 7) {
    throw CommandError("\"{}\" is no Python from 3.7 on; write it as in 3.11 or 3.13t{}", typed,
                       text == "3.1" ? ", and quote 3.10 in YAML" : "");
  }
  if (free_threaded && *version < kFirstFreeThreaded)
    throw CommandError("there is no Python {}; free threading begins with 3.13", typed);
  return {*version, free_threaded};
}

class Builder {
 public:
  Builder(const Axes& axes, const catalog::Catalog& catalog) : axes_(axes), catalog_(catalog) {}

  void add(const Options& options) {
    where_ = fmt::format("{}, {}", options.platform->name, options.toolkit.text());
    const std::vector<Device> gpus = gpus_for(options);
    if (gpus.empty()) return;
    MatrixCell cell{make_plan(gpus, options, catalog_)};
    std::vector<std::optional<Python>> pythons(axes_.pythons.empty() ? 1 : 0);
    for (const Python& python : axes_.pythons) {
      if (python.version >= options.platform->first_python) {
        pythons.emplace_back(python);
      } else {
        matrix_.dropped.push_back(
            fmt::format("dropped {}, Python {}: setup-python has it there from {}", where_,
                        python.text(), options.platform->first_python.text()));
      }
    }
    if (pythons.empty()) return;
    for (const Device& gpu : gpus) served_.insert(name_of(gpu));
    add_libraries(cell);
    for (const std::optional<Python>& python : pythons) {
      cell.python = python;
      matrix_.cells.push_back(cell);
    }
  }

  Matrix finish() {
    std::erase_if(matrix_.unserved,
                  [&](const std::string& name) { return served_.contains(name); });
    return std::move(matrix_);
  }

 private:
  // None if the cell is dropped.
  std::vector<Device> gpus_for(const Options& options) {
    const Toolkit& toolkit = options.toolkit;
    std::vector<Device> gpus =
        axes_.gpus_on(*options.platform).value_or(every_gpu_of(toolkit, catalog_));
    if (axes_.gpus_on(*options.platform)) {
      for (const Device& gpu : gpus) add_once(matrix_.unserved, name_of(gpu));
    }
    if (const std::string why = why_no_toolkit(toolkit, *options.platform); !why.empty()) {
      matrix_.dropped.push_back(fmt::format("dropped {}: {}", where_, why));
      return {};
    }
    std::erase_if(gpus, [&](const Device& gpu) {
      const std::string why = why_not_on(gpu, *options.platform);
      if (!why.empty())
        add_once(matrix_.dropped, fmt::format("{}: {}", options.platform->name, why));
      return !why.empty() || gpu.vendor != toolkit.vendor;
    });
    for (const Device& gpu : unbuildable(gpus, toolkit, catalog_)) {
      add_once(matrix_.dropped, why_unbuildable(gpu, toolkit, catalog_));
      std::erase_if(gpus, [&](const Device& each) { return each.name == gpu.name; });
    }
    if (gpus.empty())
      matrix_.dropped.push_back(fmt::format("dropped {}: none of the GPUs is left", where_));
    return gpus;
  }

  void add_libraries(MatrixCell& cell) {
    const bool amd = cell.plan.options.toolkit.vendor == Vendor::amd;
    for (const std::string& remark : cell.plan.remarks) add_once(matrix_.dropped, remark);
    for (const Wanted& wanted : axes_.libraries_for(cell.plan.options.toolkit)) {
      if (wanted.known != nullptr && wanted.known->amd != amd) continue;
      const LibraryPlan& library =
          cell.libraries.emplace_back(judge_library(wanted, cell.plan, catalog_));
      for (const std::string& remark : library.remarks) add_once(matrix_.dropped, remark);
      if (const auto finding = finding_of(library, cell.plan, catalog_)) {
        matrix_.dropped.push_back(fmt::format("{}: {}", where_, finding->message));
        matrix_.findings.push_back(*finding);
      }
    }
  }

  const Axes& axes_;
  const catalog::Catalog& catalog_;
  Matrix matrix_;
  std::string where_;
  std::set<std::string> served_;
};

}  // namespace

std::string Python::text() const {
  return version.text() + (free_threaded ? "t" : "");
}

std::vector<Python> parse_pythons(const std::vector<std::string>& lists) {
  std::vector<Python> pythons;
  for (const std::string& list : lists) {
    if (split(list, ",; \t\r\n").empty()) throw CommandError("--python is empty");
    for (const std::string_view item : split(list, ",; \t\r\n")) {
      const Python python = parse_python(item);
      if (std::ranges::count(pythons, python) == 0) pythons.push_back(python);
    }
  }
  return pythons;
}

Matrix make_matrix(const Axes& axes, const Options& options, const catalog::Catalog& catalog) {
  Builder builder(axes, catalog);
  for (const catalog::Platform* platform : axes.platforms) {
    for (const Toolkit& toolkit : axes.toolkits)
      builder.add({toolkit, platform, options.ptx, options.compress});
  }
  return builder.finish();
}

}  // namespace gpuship::plan
