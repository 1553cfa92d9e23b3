#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/loader/follow.h"
#include "compat/roles.h"
#include "compat/verdict.h"
#include "model/device.h"

// Where an input runs, as plain data.
namespace gpuship::compat {

struct ModuleCounts {
  std::size_t native = 0;
  std::size_t jit = 0;
  std::size_t missing = 0;
  std::size_t unjudged = 0;

  std::size_t loading() const { return native + jit; }
  ModuleCounts& operator+=(const ModuleCounts& other) {
    native += other.native;
    jit += other.jit;
    missing += other.missing;
    unjudged += other.unjudged;
    return *this;
  }
};

// For one GPU, over one file or over a whole input.
struct Judgement : Decision {
  ModuleCounts modules;
  std::optional<Minimum> minimum;  // for the code that can load
  // A container image's own driver, if it loads more than the host's would.
  std::optional<DriverVersion> through_driver;
  // What a container image asks for, which can be far above what its binaries need.
  std::optional<DriverVersion> image_driver;
  std::uint64_t ptx_bytes = 0;  // that the driver compiles
  // In an input of several packages: those that the cause is of, and the one that sets the minimum.
  std::vector<std::string> blamed;
  std::string minimum_set_by;
  // The kernels and files that do not load and are left out, since the policy accepts that.
  std::vector<std::string> accepted;
};

struct FileResult {
  std::string path;
  Judgement judgement;
  Standing standing;
  std::string package;
  bool passed_over = false;  // for another of its alternatives
};

struct PackageResult {
  std::string name;
  std::string version;
  Judgement judgement;
  // A package that fails too, and that this one stands on, came with or waits for a driver with.
  std::string follows;
  bool has_say = true;  // in the verdict of the input
  bool is_vendors = false;
};

struct Result {
  Device gpu;
  Judgement judgement;
  std::vector<FileResult> files;
  std::vector<PackageResult> packages;  // worst first
  std::optional<DriverVersion> driver;  // that it was judged on
};

struct FileSummary {
  std::string path;
  std::string host;  // "x86-64", "Windows x86-64"
  std::optional<Version> toolkit;
  std::size_t modules = 0;  // that are judged
  std::size_t host_picked = 0;
  std::vector<std::string> targets;
  std::optional<loader::Dependency> dependency;  // if --deps found that another file uses it

  bool is_outside() const { return dependency && !dependency->inside; }
};

struct Verdicts {
  std::string artifact;
  std::vector<FileSummary> files;
  std::vector<Result> results;  // one for each GPU and driver, in the order asked for
  bool whole = true;            // all of it could be read
  bool survey = false;          // no GPU was named
  bool environment = false;     // it has installed packages with GPU code
};

}  // namespace gpuship::compat
