#include "commands/flags.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "source/cache.h"

namespace gpuship {

namespace {

constexpr const char* kRemoteGroup = "Packages and images by name";

}  // namespace

void add_inputs(FlagSet& set, InputFlags& flags) {
  set.add_operand("INPUT", &flags.inputs,
                  "Libraries, programs, objects, static archives, device code, wheels,\n"
                  "zips, tars, conda, deb and rpm packages, container images or folders;\n"
                  "or NAME==VERSION, conda:NAME=VERSION, docker://IMAGE or a URL");
  add_remote_flags(set, flags);
}

void add_remote_flags(FlagSet& set, InputFlags& flags) {
  set.add("-r,--requirement", "FILE", &flags.requirements,
          "The environment of pinned requirements, pylock.toml or uv.lock")
      .group = kRemoteGroup;
  set.add("--extra", "NAME", &flags.remote.extras, "An extra of that lock file").group =
      kRemoteGroup;
  add_wheel_flags(set, flags.remote);
  add_index_flags(set, flags.remote);
}

void add_wheel_flags(FlagSet& set, RemoteFlags& flags) {
  set.add("--python", "VERSION", &flags.python,
          "The Python to pick wheels for (default: the active one)")
      .group = kRemoteGroup;
  set.add("--platform", "NAME", &flags.platform, "linux-64, linux-aarch64, win-64 or a wheel's tag")
      .group = kRemoteGroup;
  set.add("--channel", "NAME|DIR", &flags.channels, "A conda channel (default: those of .condarc)")
      .group = kRemoteGroup;
}

void add_index_flags(FlagSet& set, RemoteFlags& flags) {
  const std::size_t first = set.flags.size();
  set.add("--index-url", "URL", &flags.index_urls,
          "An index to ask in place of those of pip and uv");
  set.add("--extra-index-url", "URL", &flags.extra_index_urls, "One more index");
  set.add("--find-links", "URL|DIR", &flags.find_links, "A page or a folder of wheels");
  set.add("--no-index", &flags.no_index, "Ask only those");
  set.add("--offline", &flags.offline, "Use only the cache");
  set.add("--cache", "DIR", &flags.cache,
          fmt::format("Where listings are kept (default: {})", source::kUsualCache))
      .variable = "GPUSHIP_CACHE";
  set.add("--cache-size", "SIZE", Flag::Size{&flags.cache_bytes},
          "The most that they take (default 2GiB)")
      .variable = "GPUSHIP_CACHE_SIZE";
  for (std::size_t index = first; index < set.flags.size(); ++index)
    set.flags[index].group = kRemoteGroup;
}

void add_allowance_flag(FlagSet& set, std::uint64_t& bytes) {
  set.add("--max-download", "SIZE", Flag::Size{&bytes},
          "Stop the search before it downloads more (default 10GB)");
}

void add_reading_flags(FlagSet& set, InputFlags& flags) {
  set.add("--all", &flags.all, "Cut no list and shorten no name");
  set.add("--verify", &flags.verify, "Decode every image, even in large files");
  add_limit_flags(set, flags.limits);
}

void add_limit_flags(FlagSet& set, Limits& limits) {
  constexpr unsigned kDeepestNesting = 64;
  const std::size_t first = set.flags.size();
  set.add("--limit-depth", "N", &limits.depth, "Archives within archives (default 8)").range = {
      0, kDeepestNesting};
  set.add("--limit-entries", "N", &limits.entries,
          "Members and images in a file (default 2000000)");
  set.add("--limit-ratio", "N", &limits.ratio, "Decoded bytes per byte of a file (default 250)");
  set.add("--limit-file", "SIZE", Flag::Size{&limits.file_bytes},
          "One unpacked member (default 16GiB)");
  set.add("--limit-image", "SIZE", Flag::Size{&limits.image_bytes},
          "One decoded image (default 1GiB)");
  for (std::size_t index = first; index < set.flags.size(); ++index)
    set.flags[index].group = "Limits";
}

void add_gpu_flag(FlagSet& set, std::vector<std::string>& gpus, std::string help) {
  set.add("-g,--gpu,--gpus", "LIST", &gpus, std::move(help));
}

void add_strict_flag(FlagSet& set, bool& strict) {
  set.add("--strict", &strict, "Exit 1 on warnings too");
}

std::string one_of(std::string_view flag, const std::string& typed,
                   const std::vector<std::string>& choices) {
  std::string word = lower_case(trim(typed));
  if (std::ranges::count(choices, word) > 0) return word;
  throw CommandError("unknown {} \"{}\"; {}", flag, typed, suggestion(word, choices));
}

}  // namespace gpuship
