#include "check/packages.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "check/findings.h"

namespace gpuship::check {

std::vector<Finding> find_emptied_packages(const Inventory& inventory,
                                           const catalog::Catalog& catalog) {
  std::set<std::string_view> with_code;
  for (const std::string_view path : inventory.binaries | std::views::transform(&Binary::path))
    with_code.insert(path.substr(0, path.find(".whl!") + 4));
  const auto project_of = [](std::string_view path) {
    return base_name(path).substr(0, base_name(path).find('-'));
  };
  std::vector<InstalledFile> wheels = packages_in(inventory);
  std::erase_if(wheels, [](const InstalledFile& file) { return !file.path.ends_with(".whl"); });
  std::map<std::string_view, std::string_view> examples;
  for (const InstalledFile& wheel : wheels) {
    if (with_code.contains(wheel.path)) examples.emplace(project_of(wheel.path), wheel.path);
  }
  std::vector<Finding> findings;
  for (const InstalledFile& wheel : wheels) {
    const auto example = examples.find(project_of(wheel.path));
    if (example == examples.end() || with_code.contains(wheel.path)) continue;
    findings.push_back(make_finding(
        "no-gpu-code", wheel.path,
        fmt::format("It has no compiled GPU code, and {} has.", base_name(example->second)), {},
        catalog));
  }
  return findings;
}

}  // namespace gpuship::check
