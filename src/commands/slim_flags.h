#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/flags.h"
#include "slim/options.h"

// What `slim` and `split` cut, besides the code for other GPUs.
namespace gpuship {

struct CutFlags {
  std::optional<std::string> compress;
  std::vector<std::string> drops;
  bool keep_ptx = false;
  bool host_picked = false;
  bool strip_debug = false;
  bool strip_host = false;
};

// After --gpu.
void add_cut_flags(FlagSet& set, CutFlags& flags);
// Throws CommandError.
slim::Options options_from(const CutFlags& flags, std::vector<Device> gpus, const Limits& limits);

// The reverse, for a shell: "--gpu h100 --strip-host".
std::string flags_of(const slim::Options& options);

}  // namespace gpuship
