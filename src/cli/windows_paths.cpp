#include "cli/windows_paths.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace gpuship::cli {
namespace {

// By what --help calls the value.
bool takes_path(const Flag& flag) {
  constexpr std::array kPaths = {"DIR", "DIRS", "ENV", "FILE", "INPUT",   "LOG",
                                 "NEW", "OLD",  "OUT", "PATH", "PROGRAM", "WHEEL"};
  const std::string& called = flag.names.starts_with('-') ? flag.value : flag.names;
  return std::ranges::any_of(split(called, "|=[]"),
                             [&](auto word) { return std::ranges::count(kPaths, word) > 0; });
}

// A pattern that matches nothing stays, as in a shell. It may be a requirement such as torch==2.*.
std::vector<std::string> paths_meant_by(const std::string& word) {
  if (contains(word, "://")) return {word};
  const std::string path = with_slashes(word);
  const bool is_pattern = path.find_first_of("*?") != std::string::npos;
  const std::vector<std::string> found =
      is_pattern ? expand_wildcards(path) : std::vector<std::string>();
  return found.empty() ? std::vector{path} : found;
}

void take_one(std::string& word) {
  const std::vector<std::string> paths = paths_meant_by(word);
  if (paths.size() > 1) throw CommandError("{} matches {}; name one", word, in_words(paths, 3));
  word = paths.front();
}

}  // namespace

void take_windows_paths(const FlagSet& set) {
  for (const Flag& flag : set.flags) {
    if (!takes_path(flag)) continue;
    if (const auto* one = std::get_if<std::string*>(&flag.target)) take_one(**one);
    if (const auto* maybe = std::get_if<std::optional<std::string>*>(&flag.target)) {
      if (std::optional<std::string>& word = **maybe) take_one(*word);
    }
    if (const auto* several = std::get_if<std::vector<std::string>*>(&flag.target)) {
      for (const std::string& word : std::exchange(**several, {}))
        std::ranges::move(paths_meant_by(word), std::back_inserter(**several));
    }
  }
}

}  // namespace gpuship::cli
