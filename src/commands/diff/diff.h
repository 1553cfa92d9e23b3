#pragma once

#include <optional>
#include <string>
#include <vector>

#include "findings/check.h"

// What changed between two releases, as plain data.
namespace gpuship::diff {

struct GpuChange {
  Device gpu;
  compat::Judgement before;
  compat::Judgement after;
  bool regressed = false;  // in a way that the verdict may not show
};

enum class Change : std::uint8_t { none, lost, gained, worse, better };

// It goes by the verdict, the regressions and the driver.
Change change_of(const GpuChange& change);
// Empty for none.
std::string_view name_of(Change change);

// Symbols, sorted.
struct KernelChanges {
  std::size_t before = 0;
  std::size_t after = 0;
  std::size_t renamed = 0;
  std::vector<std::string_view> added;
  std::vector<std::string_view> removed;
  std::vector<std::string_view> stubbed;  // on at least one of the GPUs
};

struct SizeChange {
  std::string name;
  std::uint64_t before = 0;
  std::uint64_t after = 0;
};

struct NameChanges {
  std::vector<std::string> added;
  std::vector<std::string> removed;
};

struct Report {
  std::string before;
  std::string after;
  std::vector<GpuChange> gpus;
  std::optional<KernelChanges> kernels;  // nothing if a side has no names
  std::optional<SizeChange> download;
  SizeChange installed;
  SizeChange gpu_code;
  std::vector<SizeChange> targets;
  std::vector<SizeChange> files;  // with GPU code; 0 bytes on the side that lacks it
  NameChanges links;
  std::vector<Finding> findings;
  std::vector<Finding> accepted;
  bool compared_code = false;  // one side has code that can be judged
  compat::Verdicts checked_before;
  compat::Verdicts checked_after;
};

// With no GPUs in the settings, every generation is compared.
Report compare(const Inventory& before, const Inventory& after, const findings::Options& options,
               const policy::Policy& policy, const catalog::Catalog& catalog);

}  // namespace gpuship::diff
