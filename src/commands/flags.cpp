#include "commands/flags.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace gpuship {

void add_inputs(FlagSet& set, InputFlags& flags) {
  set.add_operand("INPUT", &flags.inputs,
                  "Libraries, programs, objects, static archives, device code, wheels,\n"
                  "zips, tars, conda, deb and rpm packages, container images or folders")
      .required = true;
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
