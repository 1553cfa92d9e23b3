#include "compat/catalog/software.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"

namespace gpuship::catalog {
namespace {

constexpr unsigned kNewestMinor = 99;

}  // namespace

DriverVersion parse_driver(const std::string& text, const Catalog& catalog) {
  if (const auto driver = DriverVersion::parse(text)) return *driver;
  for (const Release& release : catalog.releases) {
    if (release.cuda != Version::parse(text)) continue;
    throw CommandError("{0} looks like a CUDA version; CUDA {0} came with driver {1}", text,
                       release.driver.text());
  }
  throw CommandError("\"{}\" is no driver version; write 570 or 570.86.15", text);
}

std::vector<DriverVersion> parse_drivers(const std::vector<std::string>& lists,
                                         const Catalog& catalog) {
  std::vector<DriverVersion> drivers;
  for (const std::string& list : lists) {
    std::vector<std::string_view> items = split(list, ",;");
    if (items.empty()) items = {list};
    for (const std::string_view item : items) {
      DriverVersion driver = parse_driver(std::string(item), catalog);
      if (std::ranges::count(drivers, driver.text(), &DriverVersion::text) == 0)
        drivers.push_back(std::move(driver));
    }
  }
  return drivers;
}

Version parse_cuda(const std::string& text, const Catalog& catalog) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  std::vector<std::string_view> parts;
  if (!strip_prefix(rest, "cuda") && strip_prefix(rest, "cu") && rest.size() == 3) {
    parts = {rest.substr(0, 2), rest.substr(2)};
  } else {
    parts = split(rest.substr(std::min(rest.find_first_not_of(" -v"), rest.size())), ".");
  }
  const bool numbers = std::ranges::all_of(parts, [](std::string_view part) {
    return parse_number(part) < 1000U && parse_number(part);
  });
  if (numbers && parts.size() >= 2 && parts.size() <= 3) {
    const auto version = Version::parse(fmt::format("{}.{}", parts[0], parts[1]));
    if (version && *version >= catalog.releases.front().cuda && version->major < 100)
      return *version;
  }
  for (const Release& release : std::views::reverse(catalog.releases)) {
    if (parts.size() == 1 && parse_number(parts[0]) == release.cuda.major) return release.cuda;
  }
  throw CommandError("\"{}\" is no CUDA release from {} on; write it as in 12.9", text,
                     catalog.releases.front().cuda.text());
}

Version parse_rocm(const std::string& text) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  if (strip_prefix(rest, "rocm")) strip_prefix(rest, "-");
  const std::vector<std::string_view> parts = split(trim(rest), ".");
  std::optional<Version> version;
  if (parts.size() == 1) version = Version::parse(fmt::format("{}.{}", parts[0], kNewestMinor));
  if (parts.size() == 2 || parts.size() == 3)
    version = Version::parse(fmt::format("{}.{}", parts[0], parts[1]));
  if (!version || version->major > kNewestMinor || !parse_number(parts.back()))
    throw CommandError("\"{}\" is no ROCm version; write 6.3 or 6.3.3", text);
  return *version;
}

std::vector<const Platform*> parse_platforms(const std::vector<std::string>& lists,
                                             const Catalog& catalog) {
  const auto key = [](std::string_view text) { return replace_all(lower_case(text), "_", "-"); };
  std::vector<std::string> names = {"all"};
  for (const Platform& row : catalog.platforms) names.push_back(row.name);
  std::vector<const Platform*> chosen;
  for (const std::string& list : lists) {
    if (split(list, ",; \t\r\n").empty()) throw CommandError("--platform is empty");
    for (const std::string_view item : split(list, ",; \t\r\n")) {
      const std::string typed = key(item);
      const auto is_meant = [&](const Platform& row) {
        return typed == "all" || typed == key(row.name) ||
               std::ranges::count(row.aliases, typed, key) > 0;
      };
      if (std::ranges::none_of(catalog.platforms, is_meant))
        throw CommandError("unknown platform \"{}\"; {}", item, suggestion(typed, names));
      for (const Platform& row : catalog.platforms) {
        if (is_meant(row) && std::ranges::count(chosen, &row) == 0) chosen.push_back(&row);
      }
    }
  }
  return chosen;
}

const VendorLibrary* find_library(std::string_view text, const Catalog& catalog) {
  std::string name = lower_case(text);
  std::erase_if(name, [](char c) { return !is_alphanumeric(c); });
  const auto found = std::ranges::find_if(catalog.libraries, [&](const VendorLibrary& row) {
    return row.name == lower_case(text) || row.name == name || "lib" + row.name == name;
  });
  return found == catalog.libraries.end() ? nullptr : &*found;
}

const VendorLibrary& parse_library(std::string_view text, const Catalog& catalog) {
  if (const VendorLibrary* found = find_library(text, catalog)) return *found;
  std::vector<std::string> names;
  names.reserve(catalog.libraries.size());
  for (const VendorLibrary& row : catalog.libraries) names.push_back(row.name);
  throw CommandError("unknown library \"{}\"; {}", text, suggestion(lower_case(text), names));
}

std::string rocm_text(Version rocm) {
  return rocm.minor == kNewestMinor ? std::to_string(rocm.major) : rocm.text();
}

}  // namespace gpuship::catalog
