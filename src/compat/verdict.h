#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "compat/load_failure.h"
#include "compat/min_driver.h"
#include "compat/obstacle.h"
#include "formats/amd/data_layout.h"

// Step 4 of a verdict: weighing the evidence.
namespace gpuship::compat {

enum class Verdict : std::uint8_t { native, jit, partial, none, unknown };

std::string_view name_of(Verdict verdict);
// 0 for the worst.
unsigned gravity_of(Verdict verdict);

// The causes that need no details.
enum class Reason : std::uint8_t {
  all_loads,
  files_set_modules_aside,
  no_code,
  next_to_none_loads,
  little_ptx,
  stands_on_failed_package,
  driver_too_old,
  rocm_too_old,
  gpu_dropped,
  driver_hidden,
  refused_by_loader,
  host_code_picks,
  only_host_picked_loads,
  compiled_at_run_time,
  only_nvidia_code,
  only_amd_code,
  no_gpu_code,
  framework_for_cpu,
  image_refuses_driver,
  image_may_fail,
  unreadable,
};

// How many of a file's modules, or of an input's files, something holds for.
struct Share {
  enum class Of : std::uint8_t {
    modules_that_fail,
    modules_from_ptx,
    modules_from_spirv,
    modules_relinked,
    modules_set_aside,
    files_that_fail,
    files_with_jit,
  };

  Of of;
  std::size_t count = 0;
  std::size_t total = 0;

  auto operator<=>(const Share&) const = default;
};

// The HIP runtime that the file links cannot read its own code.
struct OldRuntime {
  unsigned major = 0;
  Need need;

  auto operator<=>(const OldRuntime&) const = default;
};

struct OtherCpu {
  std::string of_gpu;
  std::string of_file;

  auto operator<=>(const OtherCpu&) const = default;
};

// It takes the driver in a container image, and we do not know that the GPU can use that.
struct NeedsForwardDriver {
  std::string version;

  auto operator<=>(const NeedsForwardDriver&) const = default;
};

// It has no GPU code, and is the bindings of a package that it requires.
struct CodeElsewhere {
  std::string package;

  auto operator<=>(const CodeElsewhere&) const = default;
};

// Whether the compiler that a package ships can compile for the GPU.
struct CompilerFit {
  enum class Kind : std::uint8_t { knows_gpu, too_old, too_new };

  Kind kind = Kind::knows_gpu;
  Compiler compiler;

  auto operator<=>(const CompilerFit&) const = default;
};

// Why a verdict is what it is. A Need is one that our tables cannot hold against the driver, and a
// DataLibrary lacks its kernels.
using Cause = std::variant<Reason, Share, Obstacle, Need, OldRuntime, OtherCpu, NeedsForwardDriver,
                           CodeElsewhere, amd::DataLibrary, LoadFailure, CompilerFit>;

// All that bears on the verdict of a file, or of a whole input.
struct Evidence {
  // Of the modules or the files that count.
  bool any_loads = false;
  std::optional<Cause> failure;  // some do not load
  std::optional<Cause> doubt;    // of some we cannot tell
  std::optional<Cause> jit;      // some are compiled on first use
  Cause remark;                  // on one that is native

  // These outweigh those.
  std::optional<Cause> useless;      // what does load is of no use
  std::optional<Cause> blocker;      // its code never gets to the driver
  std::optional<Cause> undecidable;  // something that we cannot see has the last word
  bool container_refused = false;
  bool container_in_doubt = false;
  bool unreadable = false;
  // An optional file that nothing may ever ask for on this GPU.
  bool may_go_unused = false;
};

struct Decision {
  Verdict verdict = Verdict::unknown;
  Cause cause;
};

// The only place where a verdict is chosen.
Decision decide(const Evidence& evidence);

}  // namespace gpuship::compat
