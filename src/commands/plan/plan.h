#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/catalog/catalog.h"
#include "compat/min_driver.h"

// The smallest list of targets that runs natively on some GPUs.
namespace gpuship::plan {

struct Toolkit {
  Vendor vendor = Vendor::nvidia;
  Version version;

  std::string text() const;  // "CUDA 13.0", "ROCm 6.4"
};

struct Options {
  Toolkit toolkit;
  const catalog::Platform* platform = nullptr;  // null stands for any
  bool ptx = true;
  std::string compress;  // nvcc's name for the mode; empty for the toolkit's own
};

struct Served {
  Device gpu;
  Target target;
  compat::Minimum minimum;
};

struct Plan {
  Options options;
  std::vector<Served> gpus;
  std::vector<Target> targets;  // ascending
  std::optional<Target> ptx;
  std::optional<DriverVersion> ptx_driver;
  std::string compress_flag;
  std::vector<std::string> remarks;

  // What each source file will hold.
  Module module() const;
};

// "9.0,9.0a" is one GPU elsewhere. Here it is two, sm_90 and sm_90a.
std::vector<Device> one_for_each_suffix(const std::vector<Device>& gpus);

// The GPU under the number that this toolkit has for it.
Device as_numbered_by(const Device& gpu, const Toolkit& toolkit, const catalog::Catalog& catalog);

// Each of these is empty if there is no such obstacle.
std::string why_no_toolkit(const Toolkit& toolkit, const catalog::Platform& platform);
std::string why_not_on(const Device& gpu, const catalog::Platform& platform);
std::string why_unbuildable(const Device& named, const Toolkit& toolkit,
                            const catalog::Catalog& catalog);

// Those of `gpus` for which the toolkit can make no code: a newer GPU may run an older one's.
std::vector<Device> unbuildable(const std::vector<Device>& gpus, const Toolkit& toolkit,
                                const catalog::Catalog& catalog);

// One for each capability or chip that the toolkit has, Jetsons apart.
std::vector<Device> every_gpu_of(const Toolkit& toolkit, const catalog::Catalog& catalog);

// "T4", "sm_75".
std::string name_of(const Device& gpu);
// "sm_90", "gfx942".
std::string name_of(const Target& target);

// Throws CommandError if the toolkit cannot build for one of them.
Plan make_plan(const std::vector<Device>& gpus, const Options& options,
               const catalog::Catalog& catalog);

// For a source that is built for `only` alone. It says which of `gpus` need a fallback.
Plan plan_one_source(const std::vector<Device>& only, const std::vector<Device>& gpus,
                     const Options& options, const catalog::Catalog& catalog);

}  // namespace gpuship::plan
