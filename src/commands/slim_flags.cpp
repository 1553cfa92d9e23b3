#include "commands/slim_flags.h"

#include "base/error.h"
#include "base/source_text.h"
#include "base/text.h"
#include "formats/codec/encode.h"

namespace gpuship {
namespace {

std::optional<int> parse_level(const std::string& typed) {
  const std::string lower = lower_case(trim(typed));
  std::string_view rest = lower;
  if (rest == "zstd") return std::nullopt;
  const std::uint64_t level = strip_prefix(rest, "zstd:") ? parse_number(rest).value_or(0) : 0;
  if (level < 1 || level > codec::kHighestZstdLevel)
    throw CommandError("--compress takes zstd, or zstd:1 to zstd:22, and not \"{}\"", typed);
  return static_cast<int>(level);
}

}  // namespace

void add_cut_flags(FlagSet& set, CutFlags& flags) {
  set.add("--keep-ptx", &flags.keep_ptx, "Keep all PTX and SPIR-V too, for later GPUs");
  set.add("--host-picked", &flags.host_picked,
          "Also cut the code that host code picks from; test the result")
      .needs = "--gpu";
  set.add("--compress", "zstd[:N]", &flags.compress,
          "Compress the images, at a level from 1 to 22");
  set.add("--strip-debug", &flags.strip_debug, "Remove the debug data of device code");
  set.add("--strip-host", &flags.strip_host,
          "Remove the symbol tables and debug data of host code");
  set.add("--drop", "PATTERN", &flags.drops,
          "Remove these files or folders, unless another file links one");
}

slim::Options options_from(const CutFlags& flags, std::vector<Device> gpus, const Limits& limits) {
  return {.gpus = std::move(gpus),
          .keep_ptx = flags.keep_ptx,
          .host_picked = flags.host_picked,
          .strip_debug = flags.strip_debug,
          .strip_host = flags.strip_host,
          .compress = flags.compress.has_value(),
          .level = flags.compress ? parse_level(*flags.compress) : std::nullopt,
          .drops = flags.drops,
          .limits = limits};
}

std::string flags_of(const slim::Options& options) {
  std::vector<std::string> gpus;
  for (const Device& gpu : options.gpus) add_once(gpus, gpu.name);
  std::vector<std::string> words;
  if (!gpus.empty()) words.push_back("--gpu " + shell_word(join(gpus, ",")));
  if (options.keep_ptx) words.emplace_back("--keep-ptx");
  if (options.host_picked) words.emplace_back("--host-picked");
  if (options.strip_debug) words.emplace_back("--strip-debug");
  if (options.strip_host) words.emplace_back("--strip-host");
  if (options.compress)
    words.push_back(options.level ? fmt::format("--compress zstd:{}", *options.level)
                                  : "--compress zstd");
  for (const std::string& pattern : options.drops) words.push_back("--drop " + shell_word(pattern));
  return join(words, " ");
}

}  // namespace gpuship
