#include "commands/doctor/found_releases.h"

#include <algorithm>

#include "base/error.h"
#include "commands/doctor/other_build.h"
#include "commands/install_command.h"

namespace gpuship::doctor {
namespace {

bool fails_to_load(const Package& package, const findings::Report& report) {
  return std::ranges::any_of(report.results, [&](const compat::Result& result) {
    return std::ranges::any_of(result.packages, [&](const compat::PackageResult& own) {
      return own.name == package.name &&
             std::holds_alternative<compat::LoadFailure>(own.judgement.cause);
    });
  });
}

class ReleaseFinder {
 public:
  ReleaseFinder(const findings::Report& report, const findings::Options& options, const Host& host,
                Remote& remote, const catalog::Catalog& catalog, ThreadPool& pool)
      : report_(report),
        options_(options),
        host_(host),
        remote_(remote),
        catalog_(catalog),
        pool_(pool) {}

  FoundReleases run() {
    for (const Package& package : host_.inventory.packages) {
      if (catalog_.framework(package.name) != nullptr) settle_framework(package);
    }
    for (const Package& package : host_.inventory.packages) {
      if (catalog_.framework(package.name) == nullptr &&
          (remedy_for(package, Remedy::Kind::upgrade) != nullptr ||
           remedy_for(package, Remedy::Kind::rebuild) != nullptr ||
           needs_other_build(package, report_)))
        replace(package, {.host = &host_});
    }
    return std::move(found_);
  }

 private:
  const Remedy* remedy_for(const Package& package, Remedy::Kind kind) const {
    for (const Finding& finding : report_.findings) {
      for (const Remedy& each : finding.remedies) {
        if (finding.severity == Severity::error && each.kind == kind &&
            each.package == normal_package_name(package.name))
          return &each;
      }
    }
    return nullptr;
  }

  void settle_framework(const Package& framework) {
    const FoundReleases before = found_;
    if (needs_other_build(framework, report_)) {
      // Another build of the same release keeps all that is built against it.
      if (replace_framework(framework, "==" + python::public_version(framework.version))) return;
      found_ = before;
      replace_framework(framework, "");
      return;
    }
    const Remedy* other_release = remedy_for(framework, Remedy::Kind::install);
    if (other_release == nullptr) return;
    // It is the largest download by far, so it stays if each of its users has a release for it.
    if (std::ranges::all_of(built_against(framework, host_.inventory), [&](const Package* user) {
          return !fails_to_load(*user, report_) || replace(*user, {.host = &host_});
        })) {
      found_.settled.insert(other_release->package);
      return;
    }
    found_ = before;
    replace_framework(framework, other_release->detail);
  }

  bool replace_framework(const Package& framework, const std::string& specifier) {
    const std::optional<source::Release> release =
        replace(framework, {.name = {{.specifier = specifier}}});
    if (!release) return false;
    found_.new_frameworks.insert(release->name);
    for (const Package* user : built_against(framework, host_.inventory))
      replace(*user, {.beside = {*release}});
    return true;
  }

  std::optional<source::Release> replace(const Package& package, Question question) {
    const std::string name = normal_package_name(package.name);
    // Under its name, an index may have someone else's project.
    if (package.kind != Package::Kind::python || package.installer == "conda" ||
        package.is_from_url || !python::parse_requirement(name) ||
        !found_.asked.insert(name).second)
      return std::nullopt;
    question.name.requirement.name = name;
    question.options = options_;
    try {
      const SearchResult search = search_releases(question, remote_, catalog_, pool_);
      const Candidate* best = search.best();
      if (best == nullptr) {
        note_failure(name, search);
        return std::nullopt;
      }
      if (question.beside.empty() || best->release.version != package.version)
        found_.commands.push_back(install_command(*best, search, &host_));
      found_.settled.insert(name);
      return best->release;
    } catch (const CommandError& error) {
      found_.is_whole = false;
      found_.cautions.push_back(fmt::format("No release of {} was tried: {}.", name, error.what()));
      return std::nullopt;
    }
  }

  void note_failure(const std::string& name, const SearchResult& search) {
    found_.is_whole = found_.is_whole && search.is_whole();
    if (search.is_whole()) found_.without_any.insert(name);
    std::string text =
        fmt::format("No release of {} {}", name,
                    search.is_whole() ? "fits" : "was found, but not all could be tried");
    if (!search.candidates.empty())
      text += fmt::format(" ({}: {})", search.candidates.front().release.version,
                          search.candidates.front().reason);
    found_.cautions.push_back(text + ".");
  }

  const findings::Report& report_;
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
  return ReleaseFinder(report, options, host, remote, catalog, pool).run();
}

}  // namespace gpuship::doctor
