#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/limits.h"

namespace gpuship {

struct Flag {
  // A number of bytes, typed as in 16GiB.
  struct Size {
    std::uint64_t* bytes;
  };
  // A vector takes the flag any number of times.
  using Target = std::variant<bool*, std::string*, std::optional<std::string>*,
                              std::vector<std::string>*, unsigned*, std::uint64_t*, double*, Size>;

  std::string names;  // "-g,--gpu"; for an operand, "INPUT"
  std::string value;  // what --help calls it
  Target target;
  std::string help;

  bool required = false;
  bool takes_several = false;   // values after one flag
  bool takes_any_text = false;  // even one that starts like a flag
  std::string needs;            // an earlier flag
  std::string excludes;
  std::string variable;  // of the environment, which gives the default
  std::string group;
  std::optional<std::pair<double, double>> range;
};

// What one command takes. src/cli makes the parser, --help, the manual and the completions from it.
struct FlagSet {
  Flag& add(std::string names, std::string value, Flag::Target target, std::string help) {
    return flags.emplace_back(Flag{std::move(names), std::move(value), target, std::move(help)});
  }
  // A switch, which takes no value.
  Flag& add(std::string names, Flag::Target target, std::string help) {
    return add(std::move(names), "", target, std::move(help));
  }
  Flag& add_operand(std::string name, Flag::Target target, std::string help) {
    return add(std::move(name), "", target, std::move(help));
  }

  std::deque<Flag> flags;
  std::string footer;
  std::vector<std::string>* after_dashes = nullptr;  // gets the words that follow "--"
};

// Every command has these.
struct CommonFlags {
  bool json = false;
  unsigned jobs = 0;
  std::vector<std::string> catalogs;
};

inline constexpr std::uint64_t kUsualAllowance = 10'000'000'000;

struct RemoteFlags {
  std::vector<std::string> index_urls;
  std::vector<std::string> extra_index_urls;
  std::vector<std::string> find_links;
  bool no_index = false;
  std::vector<std::string> channels;
  std::vector<std::string> extras;  // of a lock file
  std::optional<std::string> python;
  std::optional<std::string> platform;
  std::optional<std::string> cache;
  std::uint64_t cache_bytes = 2 * kGiB;
  bool offline = false;
};

struct InputFlags {
  std::vector<std::string> inputs;
  std::vector<std::string> requirements;
  RemoteFlags remote;
  Limits limits;
  bool verify = false;
  bool all = false;
};

void add_inputs(FlagSet& set, InputFlags& flags);
// -r, and all that add_index_flags and add_wheel_flags add.
void add_remote_flags(FlagSet& set, InputFlags& flags);
// The indexes and the cache.
void add_index_flags(FlagSet& set, RemoteFlags& flags);
// What files are picked for, and conda's channels.
void add_wheel_flags(FlagSet& set, RemoteFlags& flags);
void add_allowance_flag(FlagSet& set, std::uint64_t& bytes);
// --all, --verify and the limits.
void add_reading_flags(FlagSet& set, InputFlags& flags);
void add_limit_flags(FlagSet& set, Limits& limits);
void add_gpu_flag(FlagSet& set, std::vector<std::string>& gpus, std::string help);
void add_strict_flag(FlagSet& set, bool& strict);

// The one of `choices` that `typed` is, whatever its case. Throws CommandError.
std::string one_of(std::string_view flag, const std::string& typed,
                   const std::vector<std::string>& choices);

}  // namespace gpuship
