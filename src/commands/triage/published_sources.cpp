#include "commands/triage/published_sources.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "model/package.h"

namespace gpuship::triage {

[[gnu::flatten]] void PublishedSources::take(std::string_view text) {
  constexpr std::size_t kMostPackages = 500;
  static const RE2 archive(
      R"(^(?:Downloading|Using cached) (?:\S*/)?([\w.-]+?)-\d[^\s-]*\.(?:tar\.gz|zip) \([\d.]+ ?[kM]?B\))");
  static const RE2 by_uv(R"(^(?:error: |× )Failed to (?:download and )?build `([\w.-]+)==)");
  std::string name;
  if (text.ends_with("B)") && RE2::PartialMatch(text, archive, &name)) {
    building_ = normal_package_name(name);
    if (downloaded_.size() < kMostPackages) add_once(downloaded_, building_);
  } else if (strip_prefix(text, "Building wheel for ") ||
             strip_prefix(text, "Building editable for ") ||
             strip_prefix(text, "Running setup.py install for ")) {
    name = normal_package_name(text.substr(0, text.find_first_of(" :")));
    building_ = std::ranges::count(downloaded_, name) > 0 ? name : "";
  } else if (text.ends_with('`') && RE2::PartialMatch(text, by_uv, &name)) {
    building_ = normal_package_name(name);
  } else if (text.starts_with("Collecting ") || text.starts_with("Processing ") ||
             text.starts_with("Obtaining ") || text.starts_with("Successfully ") ||
             text.starts_with("Installing collected")) {
    building_.clear();
  }
}

}  // namespace gpuship::triage
