#include "findings/packaging.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/nested_path.h"
#include "base/text.h"
#include "findings/remedies.h"
#include "model/library_names.h"

namespace gpuship::findings {
namespace {

// After PEP 600, which also gives the three older tags their numbers.
std::optional<Version> oldest_glibc_in(const std::vector<std::string>& platforms) {
  const std::map<std::string_view, Version> older = {
      {"manylinux1", {2, 5}}, {"manylinux2010", {2, 12}}, {"manylinux2014", {2, 17}}};
  std::optional<Version> oldest;
  for (const std::string& platform : platforms) {
    const std::vector<std::string_view> words = split(platform, "_");
    std::optional<Version> release;
    if (words.size() > 3 && words[0] == "manylinux")
      release = Version::parse(fmt::format("{}.{}", words[1], words[2]));
    if (!words.empty() && older.contains(words[0])) release = older.at(words[0]);
    if (release && (!oldest || release < oldest)) oldest = release;
  }
  return oldest;
}

}  // namespace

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

std::vector<Finding> find_false_tags(const compat::Input& input, const catalog::Catalog& catalog) {
  std::map<const Package*, std::pair<Version, const Loadable*>> newest;
  for (const Loadable& file : input.inventory().loadables) {
    const Package* package = input.owner_of(file.path);
    if (file.glibc && package != nullptr && !package->installed &&
        *file.glibc > newest[package].first)
      newest[package] = {*file.glibc, &file};
  }
  std::vector<Finding> findings;
  for (const auto& [package, need] : newest) {
    const auto& [release, file] = need;
    const std::optional<Version> promised = oldest_glibc_in(package->platforms);
    if (!promised || *promised >= release) continue;
    findings.push_back(
        make_finding(FindingCode::platform_tag, file->path,
                     fmt::format("{} needs glibc {}, and the wheel's tag promises that {} will do.",
                                 base_name(file->path), release.text(), promised->text()),
                     {}, catalog));
    findings.back().users_see = fmt::format(
        "\"version `GLIBC_{}' not found\" or its like, on older systems only", release.text());
    findings.back().fix =
        fmt::format("Build on a system with glibc {}, or tag the wheel manylinux_{}_{}.",
                    promised->text(), release.major, release.minor);
  }
  return findings;
}

Finding describe_false_libcuda(const Device& gpu, const catalog::Catalog& catalog) {
  const std::string folder(NestedPath(gpu.false_libcuda).parent());
  Finding finding = make_finding(
      FindingCode::bundled_driver, gpu.false_libcuda,
      "It is found first on LD_LIBRARY_PATH, and is a stub or older than the kernel's driver.",
      {&gpu}, catalog);
  finding.severity = Severity::error;
  finding.users_see =
      R"(CUDA error 803, "system has unsupported display driver / cuda driver combination", )"
      R"(or 34, "CUDA driver is a stub library")";
  finding.remedies = {{.kind = Remedy::Kind::leave_out_folder, .detail = folder}};
  finding.fix = fix_in_words(finding.remedies);
  return finding;
}

std::vector<Finding> find_bundled_drivers(const Inventory& inventory,
                                          const catalog::Catalog& catalog) {
  std::set<std::string> paths;
  for (const Loadable& file : inventory.loadables) {
    if (is_driver_library(file.soname.empty() ? base_name(file.path) : file.soname))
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
