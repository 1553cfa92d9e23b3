#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/loader/follow.h"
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
};

// For one GPU, over one file or over a whole input.
struct Judgement : Decision {
  ModuleCounts modules;
  std::optional<Minimum> minimum;  // for the code that can load
  // A container image's own driver, if it loads more than the host's would.
  std::optional<DriverVersion> through_driver;
  // What a container image asks for, which can be far above what its binaries need.
  std::optional<DriverVersion> image_driver;
};

struct FileResult {
  std::string path;
  Judgement judgement;
};

struct Result {
  Device gpu;
  Judgement judgement;
  std::vector<FileResult> files;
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
  std::vector<Result> results;  // one for each GPU, in the order asked for
  bool whole = true;            // all of it could be read
  bool survey = false;          // no GPU was named
};

}  // namespace gpuship::compat
