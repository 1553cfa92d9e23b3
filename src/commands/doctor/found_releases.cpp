#include "commands/doctor/found_releases.h"

#include <algorithm>

#include "base/error.h"
#include "commands/doctor/other_build.h"

namespace gpuship::doctor {
namespace {

class ReleaseFinder {
 public:
  ReleaseFinder(const findings::Options& options, const Host& host, Remote& remote,
                const catalog::Catalog& catalog, ThreadPool& pool)
      : options_(options), host_(host), remote_(remote), catalog_(catalog), pool_(pool) {}

  FoundReleases run(const findings::Report& report) {
    const std::vector<Package>& packages = host_.inventory.packages;
    for (const Package& package : packages) {
      if (catalog_.framework(package.name) != nullptr && needs_other_build(package, report))
        replace_framework(package);
    }
    std::set<std::string> to_change;
    for (const Finding& finding : report.findings) {
      for (const Remedy& each : finding.remedies) {
        if (finding.severity == Severity::error &&
            (each.kind == Remedy::Kind::upgrade || each.kind == Remedy::Kind::rebuild))
          to_change.insert(each.package);
      }
    }
    for (const Package& package : packages) {
      if (catalog_.framework(package.name) == nullptr &&
          (to_change.contains(normal_package_name(package.name)) ||
           needs_other_build(package, report)))
        replace(package, {.host = &host_}, true);
    }
    return std::move(found_);
  }

 private:
  // Another build of the same release keeps all that is built against it.
  void replace_framework(const Package& framework) {
    const std::string same = "==" + framework.version.substr(0, framework.version.find('+'));
    std::optional<source::Release> release =
        replace(framework, {.name = {{.specifier = same}}}, false);
    if (!release) release = replace(framework, {}, true);
    if (!release) return;
    for (const Package* user : built_against(framework, host_.inventory))
      replace(*user, {.beside = {*release}}, true);
  }

  std::optional<source::Release> replace(const Package& package, Question question,
                                         bool is_last_try) {
    const std::string name = normal_package_name(package.name);
    // Under its name, an index may have someone else's project.
    if (package.kind != Package::Kind::python || package.installer == "conda" ||
        package.is_from_url || !python::parse_requirement(name) || found_.replaced.contains(name) ||
        found_.without_any.contains(name))
      return std::nullopt;
    question.name.requirement.name = name;
    question.options = options_;
    try {
      const SearchResult search = search_releases(question, remote_, catalog_, pool_);
      if (const Candidate* best = search.best()) {
        found_.commands.push_back(install_command(*best, search, &host_));
        found_.replaced.insert(name);
        return best->release;
      }
      if (!is_last_try) return std::nullopt;
      found_.is_whole = found_.is_whole && search.is_whole();
      if (search.is_whole()) found_.without_any.insert(name);
      found_.cautions.push_back(
          fmt::format("No release of {0} {1}; `gpuship find {0}` says why.", name,
                      search.is_whole() ? "fits" : "was found, but not all could be tried"));
    } catch (const CommandError& error) {
      if (!is_last_try) return std::nullopt;
      found_.is_whole = false;
      found_.cautions.push_back(fmt::format("No release of {} was tried: {}.", name, error.what()));
    }
    return std::nullopt;
  }

  const findings::Options& options_;
  const Host& host_;
  Remote& remote_;
  const catalog::Catalog& catalog_;
  ThreadPool& pool_;
  FoundReleases found_;
};

}  // namespace

FoundReleases find_releases(const findings::Report& report, const findings::Options& options,
                            const Host& host, Remote& remote, const catalog::Catalog& catalog,
                            ThreadPool& pool) {
  return ReleaseFinder(options, host, remote, catalog, pool).run(report);
}

}  // namespace gpuship::doctor
