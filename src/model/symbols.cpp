#include "model/symbols.h"

#include <algorithm>

#include "base/text.h"

namespace gpuship {

std::optional<Version> glibc_of(std::string_view version) {
  if (version == "GLIBC_ABI_DT_RELR") return Version{2, 36};
  const auto release =
      strip_prefix(version, "GLIBC_") ? DottedVersion::parse(version) : std::nullopt;
  return release ? std::optional(release->series()) : std::nullopt;
}

const VersionNeed* newest_glibc_need(const std::vector<VersionNeed>& needs) {
  const VersionNeed* newest = nullptr;
  for (const VersionNeed& need : needs) {
    const std::optional<Version> release = need.weak ? std::nullopt : glibc_of(need.version);
    if (release && (newest == nullptr || release > glibc_of(newest->version))) newest = &need;
  }
  return newest;
}

void Symbols::add_export(std::string_view name, std::uint32_t version, bool hidden) {
  exported.push_back({key_of(name), version, hidden});
  is_python_module = is_python_module || name.starts_with("PyInit_");
  exports_new_strings = exports_new_strings || contains(name, "St7__cxx11");
}

void Symbols::finish() {
  std::ranges::sort(exported, {}, &Export::key);
}

std::uint64_t Symbols::key_of(std::string_view name) {
  return std::hash<std::string_view>()(name);
}

bool Symbols::exports(std::uint64_t key, std::string_view version) const {
  return std::ranges::any_of(
      std::ranges::equal_range(exported, key, {}, &Export::key), [&](const Export& each) {
        // What was linked before the library had versions gets the first of them.
        if (version.empty()) return !each.hidden || each.version == 0;
        return each.version == kNone ? !each.hidden : versions[each.version] == version;
      });
}

}  // namespace gpuship
