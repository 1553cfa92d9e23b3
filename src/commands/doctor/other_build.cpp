#include "commands/doctor/other_build.h"

#include <algorithm>
#include <set>

#include "compat/loader/links.h"
#include "compat/vendor.h"
#include "findings/remedies.h"
#include "formats/python/requirement.h"

namespace gpuship::doctor {
namespace {

bool suits(const catalog::FrameworkBuild& build, const compat::Result& result,
           const catalog::Catalog& catalog) {
  const Device& gpu = result.gpu;
  return gpu.vendor == Vendor::nvidia && !gpu.jetson && gpu.sm >= build.oldest &&
         gpu.sm <= build.newest &&
         compat::rules_of(gpu.vendor)
                 .meets({result.driver}, compat::runtime_requirement(gpu.vendor, build.cuda.major),
                        gpu, catalog) != false;
}

bool fails_on_a_gpu(const Package& package, const findings::Report& report) {
  return std::ranges::any_of(report.results, [&](const compat::Result& result) {
    return std::ranges::any_of(result.packages, [&](const compat::PackageResult& own) {
      return own.name == package.name && own.follows.empty() &&
             gravity_of(own.judgement.verdict) <= gravity_of(compat::Verdict::partial) &&
             !std::holds_alternative<compat::LoadFailure>(own.judgement.cause);
    });
  });
}

bool is_needed_and_for_the_cpu(const Package& package, const findings::Report& report) {
  return std::ranges::any_of(report.findings, [&](const Finding& finding) {
    return finding.code == FindingCode::no_gpu_code && finding.severity == Severity::error &&
           finding.package == package.name;
  });
}

}  // namespace

bool needs_other_build(const Package& package, const findings::Report& report) {
  return !report.survey &&
         (fails_on_a_gpu(package, report) || is_needed_and_for_the_cpu(package, report));
}

std::vector<const Package*> built_against(const Package& framework, const Inventory& inventory) {
  const Owners owners(inventory.packages);
  const loader::Links links(inventory);
  std::set<const Package*> users;
  for (const Loadable& file : inventory.loadables) {
    for (const Loadable* library : links.linked_by(file)) {
      if (owners.of(library->path) == &framework) users.insert(owners.of(file.path));
    }
  }
  users.erase(nullptr);
  users.erase(&framework);
  return {users.begin(), users.end()};
}

bool has_build(const Package& framework, const std::string& tag, const catalog::Catalog& catalog) {
  return std::ranges::any_of(catalog.framework_builds, [&](const catalog::FrameworkBuild& build) {
    return build.package == normal_package_name(framework.name) && build.tag == tag &&
           python::satisfies(framework.version, build.releases) == true;
  });
}

std::vector<Remedy> other_builds(const findings::Report& report, const Inventory& inventory,
                                 const catalog::Catalog& catalog) {
  std::vector<Remedy> remedies;
  for (const Package& package : inventory.packages) {
    const catalog::Framework* row = catalog.framework(package.name);
    if (row == nullptr || package.kind != Package::Kind::python ||
        !needs_other_build(package, report))
      continue;
    const std::string host = inventory.loadables.empty() ? "" : inventory.loadables.front().host;
    std::vector<std::string> tags;
    for (const catalog::FrameworkBuild& build : catalog.framework_builds) {
      const bool is_installed_now =
          build.cuda == package.cuda && has_build(package, build.tag, catalog);
      if (build.package == row->package && build.host == host && !is_installed_now &&
          std::ranges::all_of(report.results,
                              [&](const auto& result) { return suits(build, result, catalog); }))
        tags.push_back(build.tag);
    }
    // The same release keeps all that is built against it.
    std::ranges::stable_partition(
        tags, [&](const std::string& tag) { return has_build(package, tag, catalog); });
    if (!tags.empty())
      remedies.push_back(findings::remedy(Remedy::Kind::other_build, package, tags.front()));
  }
  return remedies;
}

}  // namespace gpuship::doctor
