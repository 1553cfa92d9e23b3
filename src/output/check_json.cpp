#include "output/check_report.h"

#include "findings/reasons.h"
#include "output/json.h"

namespace gpuship {
namespace {

Json packages_json(const compat::Result& result) {
  Json packages = Json::array();
  for (const compat::PackageResult& package : result.packages) {
    packages.push_back({{"name", package.name}, {"version", package.version}});
    packages.back().update(judgement_json(package.judgement));
    packages.back()["follows"] = filled_or_null(package.follows);
    packages.back()["counts"] = package.has_say;
  }
  return packages;
}

}  // namespace

Json check_members(const std::vector<findings::Report>& reports, const std::string& policy) {
  Json results = Json::array();
  Json not_checked = Json::array();
  Json dependencies = Json::array();
  Json loading = Json::array();
  for (const findings::Report& report : reports) {
    for (const compat::Result& result : report.results) {
      Json entry = {{"artifact", report.artifact},
                    {"gpu", result.gpu.name},
                    {"architecture", result.gpu.architecture()},
                    {"label", filled_or_null(result.gpu.label)},
                    {"driver", text_or_null(result.driver)},
                    {"local_driver", text_or_null(result.gpu.driver)},
                    {"platform", filled_or_null(report.platform)}};
      entry.update(judgement_json(result.judgement));
      entry["min_driver_package"] = filled_or_null(result.judgement.minimum_set_by);
      entry["packages"] = packages_json(result);
      Json& files = entry["files"] = Json::array();
      for (const compat::FileResult& file : result.files) {
        files.push_back({{"path", file.path},
                         {"package", filled_or_null(file.package)},
                         {"role", name_of(file.standing.role)},
                         {"role_evidence", findings::describe(file.standing.evidence)},
                         {"passed_over", file.passed_over}});
        files.back().update(judgement_json(file.judgement));
      }
      results.push_back(std::move(entry));
    }
    for (const auto& [library, user, opened] : report.not_checked) {
      not_checked.push_back({{"artifact", report.artifact},
                             {"library", library},
                             {"user", user},
                             {"linked", !opened}});
    }
    for (const auto& [path, effect, file_at_fault, cause] : report.unloadable) {
      loading.push_back({{"artifact", report.artifact},
                         {"path", path},
                         {"effect", effect},
                         {"file_at_fault", file_at_fault},
                         {"reason", findings::describe(compat::Cause(cause))}});
    }
    for (const compat::FileSummary& file : report.files) {
      if (!file.dependency) continue;
      dependencies.push_back({{"artifact", report.artifact},
                              {"path", file.path},
                              {"users", file.dependency->users},
                              {"linked", file.dependency->linked},
                              {"inside", file.dependency->inside}});
    }
  }
  return {{"results", results},
          {"findings", findings_json(all_findings(reports))},
          {"accepted", findings_json(all_accepted(reports))},
          {"policy", filled_or_null(policy)},
          {"dependencies", dependencies},
          {"loading", loading},
          {"not_checked", not_checked}};
}

std::string check_json(const std::vector<findings::Report>& reports, const std::string& policy) {
  return document(check_members(reports, policy));
}

}  // namespace gpuship
