#include "findings/packaging.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/nested_path.h"
#include "base/text.h"
#include "compat/loader/known_libraries.h"

namespace gpuship::findings {

std::vector<Finding> find_emptied_packages(const Inventory& inventory,
                                           const catalog::Catalog& catalog) {
  std::set<std::string_view> with_code;
  for (const Binary& binary : inventory.binaries) {
    for (const std::string_view level : NestedPath(binary.path).levels()) with_code.insert(level);
  }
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
        FindingCode::no_gpu_code, wheel.path,
        fmt::format("It has no compiled GPU code, and {} has.", base_name(example->second)), {},
        catalog));
  }
  return findings;
}

std::vector<Finding> find_missing_libraries(const loader::Closure& closure,
                                            const catalog::Catalog& catalog) {
  std::map<std::string, std::vector<std::string>> names_by_user;
  for (const auto& [name, user, opened] : closure.unresolved) {
    if (closure.followed && !opened && loader::is_gpu_library(name))
      names_by_user[user].push_back(name);
  }
  std::vector<Finding> findings;
  findings.reserve(names_by_user.size());
  for (const auto& [user, names] : names_by_user) {
    findings.push_back(make_finding(
        FindingCode::missing_library, user,
        fmt::format("It links {}, which was not found, and so was not judged.", in_words(names)),
        {}, catalog));
  }
  return findings;
}

std::vector<Finding> find_bundled_drivers(const Inventory& inventory,
                                          const catalog::Catalog& catalog) {
  std::set<std::string> paths;
  for (const Loadable& file : inventory.loadables) {
    if (loader::is_driver_library(file.soname.empty() ? base_name(file.path) : file.soname))
      paths.insert(file.path);
  }
  std::vector<Finding> findings;
  for (const std::string& path : paths) {
    // NVIDIA ships these two folders, and neither is on the loader's path.
    const std::string inner = "/" + std::string(NestedPath(path).inside(inventory.artifact));
    if (path == inventory.artifact || contains(inner, "/stubs/") || contains(inner, "/compat/"))
      continue;
    findings.push_back(make_finding(
        FindingCode::bundled_driver, path,
        fmt::format("{} is part of NVIDIA's driver, and works only with the kernel module of the "
                    "same release.",
                    base_name(path)),
        {}, catalog));
  }
  return findings;
}

}  // namespace gpuship::findings
