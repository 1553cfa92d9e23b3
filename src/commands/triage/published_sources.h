#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuship::triage {

// Follows whether pip or uv is building a package that it took from an index. No change to the
// project can have broken that code.
class PublishedSources {
 public:
  void take(std::string_view text);
  // Empty while it builds nothing of the kind.
  const std::string& building() const { return building_; }

 private:
  std::vector<std::string> downloaded_;
  std::string building_;
};

}  // namespace gpuship::triage
