#include "source/release.h"

#include <fmt/format.h>

#include "base/text.h"
#include "model/inventory.h"

namespace gpuship::source {

std::string describe(const python::Platform& platform) {
  std::string text = platform_name(platform.cpu, platform.windows);
  if (platform.glibc) text += " with glibc " + platform.glibc->text();
  if (!platform.python) return text;
  return fmt::format("Python {}{} on {}", platform.python->text(),
                     platform.free_threaded ? "t" : "", text);
}

std::string describe(const Skipped& skipped) {
  switch (skipped.why) {
    case Skipped::Why::yanked:
      return skipped.detail.empty() ? "yanked" : "yanked: " + skipped.detail;
    case Skipped::Why::prerelease:
      return "a pre-release";
    case Skipped::Why::no_wheel:
      return "published only as source";
    case Skipped::Why::other_hash:
      return "without a file of the hashes that are asked for";
    default:
      return "only for " + skipped.detail;
  }
}

std::string why_none(const std::string& name, const Wish& wish, const Choice& choice) {
  constexpr std::size_t kMostVersions = 6;
  if (!choice.skipped.empty()) {
    const Skipped& newest = choice.skipped.front();
    return fmt::format("{} {} is {}{}", name, newest.version, describe(newest),
                       newest.why == Skipped::Why::other_platform
                           ? fmt::format(", and not for {}; --python and --platform name another",
                                         describe(wish.platform))
                           : "");
  }
  if (!choice.others.empty())
    return fmt::format("{} has no release {}; it has {}", name, wish.specifier,
                       in_words(choice.others, kMostVersions));
  if (choice.asked.empty()) return "pip's no-index is set; name an index with --index-url";
  return fmt::format("there is no {} at {}", name, in_words(choice.asked));
}

}  // namespace gpuship::source
