#include "output/json.h"

#include "base/outside_text.h"
#include "findings/reasons.h"

namespace gpuship {
namespace {

void mask_credentials(Json& value) {
  if (value.is_string()) value = without_credentials(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (Json& inner : value) mask_credentials(inner);
}

}  // namespace

std::string dump(Json value, int indent) {
  mask_credentials(value);
  return dump_as_it_is(value, indent);
}

std::string document(const Json& members) {
  Json whole = {{"schema", kSchema}};
  whole.update(members);
  return dump(std::move(whole), 2) + "\n";
}

Json judgement_json(const compat::Judgement& judgement) {
  const compat::ModuleCounts& counts = judgement.modules;
  const compat::Minimum minimum = judgement.minimum.value_or(compat::Minimum());
  return {{"verdict", name_of(judgement.verdict)},
          {"reason", filled_or_null(findings::reason_of(judgement))},
          {"min_driver", text_or_null(minimum.driver)},
          {"min_driver_reason", judgement.minimum ? Json(findings::need_of(judgement)) : Json()},
          {"min_jetpack", text_or_null(minimum.jetpack)},
          {"min_rocm", text_or_null(minimum.rocm)},
          {"image_driver", text_or_null(judgement.image_driver)},
          {"modules",
           {{"native", counts.native},
            {"jit", counts.jit},
            {"missing", counts.missing},
            {"unjudged", counts.unjudged}}}};
}

Json findings_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    Json families = Json::array();
    for (const auto& [name, kernels] : finding.families) {
      families.push_back({{"name", name}, {"kernels", kernels}});
    }
    list.push_back({{"code", name_of(finding.code)},
                    {"severity", name_of(finding.severity)},
                    {"gpus", finding.gpus},
                    {"path", finding.path},
                    {"message", finding.message},
                    {"users_see", filled_or_null(finding.users_see)},
                    {"fix", finding.fix},
                    {"targets", finding.targets},
                    {"families", families},
                    {"sources", finding.sources}});
    list.back()["package"] = filled_or_null(finding.package);
    if (!finding.paths.empty()) list.back()["paths"] = finding.paths;
    list.back()["rule"] = finding.rules.empty() ? Json() : Json(finding.rules.front().name);
    for (const auto& [name, modules] : finding.rules)
      list.back()["rules"][std::string(name)] = modules;
    if (!finding.missing.empty()) list.back()["missing_targets"] = finding.missing;
    if (finding.policy_line != 0) list.back()["policy_line"] = finding.policy_line;
    if (!finding.accepted_because.empty()) list.back()["reason"] = finding.accepted_because;
  }
  return list;
}

}  // namespace gpuship
