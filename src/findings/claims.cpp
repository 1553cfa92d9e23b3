#include "findings/claims.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "compat/claims.h"
#include "findings/make.h"

namespace gpuship::findings {
namespace {

using catalog::Claim;
using compat::ClaimCheck;
using compat::Intent;
using compat::Lack;
using compat::Library;
using compat::Part;

std::string target_of(const Claim& claim) {
  return target_name(claim.kind, claim.target);
}

std::vector<Finding> gaps_in(const Intent& intent, const std::vector<Claim>& claims,
                             const ClaimCheck& check, const policy::Acceptor& acceptor,
                             const catalog::Catalog& catalog) {
  const Library& library = intent.library();
  using Subject = std::tuple<Lack, policy::Match, std::vector<const Part*>>;
  std::map<Subject, std::vector<std::string>> targets_by_subject;
  for (const Claim& claim : claims) {
    if (vendor_of(claim.target) != library.vendor) continue;
    const std::vector<Lack> lacks = check.lacks(claim, intent);
    const std::string target = target_of(claim);
    std::vector<policy::Case> cases;
    std::vector<std::size_t> lacking;
    for (std::size_t index = 0; index < lacks.size(); ++index) {
      if (lacks[index] == Lack::none) continue;
      const Module* module = library.parts[index].module;
      cases.push_back({FindingCode::claim_mismatch, module, module->kernel_names, target});
      lacking.push_back(index);
    }
    const std::vector<policy::Match> matches = acceptor.match(library.path, nullptr, cases);
    std::map<std::pair<Lack, policy::Match>, std::vector<const Part*>> groups;
    for (std::size_t at = 0; at < lacking.size(); ++at)
      groups[{lacks[lacking[at]], matches[at]}].push_back(&library.parts[lacking[at]]);
    for (const auto& [key, parts] : groups)
      targets_by_subject[{key.first, key.second, parts}].push_back(target);
  }
  std::vector<Finding> findings;
  for (const auto& [subject, targets] : targets_by_subject) {
    const auto& [lack, match, parts] = subject;
    Finding& finding = findings.emplace_back(make_finding(
        FindingCode::claim_mismatch, library.path,
        fmt::format("The list asks for {}, which is missing in {} of {}.", in_words(targets),
                    with_commas(parts.size()), counted(library.parts.size(), "module")),
        {}, catalog));
    name_parts(finding, library, parts, parts.size() == library.parts.size());
    finding.missing = targets;
    if (lack == Lack::doubtful) {
      finding.severity = Severity::warning;
      finding.message += " Other code may stand in, or these may be narrow on purpose.";
    }
    policy::mark(finding, match);
  }
  return findings;
}

// nvcc keeps only the last -arch, which is seldom what was meant.
std::vector<Finding> overridden_in(const std::string& artifact, const catalog::ArchList& list,
                                   const auto& is_built, const policy::Acceptor& acceptor,
                                   const catalog::Catalog& catalog) {
  std::vector<Finding> findings;
  for (const Claim& claim : list.overridden) {
    if (is_built(claim)) continue;
    const std::string target = target_of(claim);
    Finding& finding = findings.emplace_back(make_finding(
        FindingCode::claim_mismatch, artifact,
        fmt::format("nvcc keeps only the last -arch, so nothing was built for {}.", target), {},
        catalog));
    finding.severity = Severity::warning;
    finding.missing = {target};
    finding.fix = "Give each target a -gencode of its own, or drop the earlier -arch.";
    policy::mark(
        finding,
        acceptor.match(artifact, nullptr, {{.code = FindingCode::claim_mismatch, .target = target}})
            .front());
  }
  return findings;
}

}  // namespace

std::vector<Finding> check_claims(const std::string& artifact,
                                  const std::vector<const Intent*>& libraries,
                                  const catalog::ArchList& list, const policy::Acceptor& acceptor,
                                  const catalog::Catalog& catalog) {
  std::vector<const Module*> modules;
  std::optional<Version> toolkit;
  for (const Intent* intent : libraries) {
    std::ranges::copy(modules_of(intent->library()), std::back_inserter(modules));
    toolkit = std::max(toolkit, intent->library().toolkit);
  }
  const ClaimCheck check(list, catalog);
  const std::vector<Claim> claims =
      catalog::claims_of(list, toolkit.value_or(catalog.releases.back().cuda), catalog);
  const auto is_built = [&](const Claim& claim) {
    return std::ranges::any_of(
        modules, [&](const Module* module) { return check.is_met_by(claim, *module); });
  };
  std::vector<Claim> present;
  std::map<policy::Match, std::vector<std::string>> absent;
  for (const Claim& claim : claims) {
    if (is_built(claim)) {
      present.push_back(claim);
    } else {
      const std::string target = target_of(claim);
      absent[acceptor
                 .match(artifact, nullptr,
                        {{.code = FindingCode::claim_mismatch, .target = target}})
                 .front()]
          .push_back(target);
    }
  }
  std::vector<Finding> findings;
  const std::vector<std::string> built = target_names(modules);
  for (const auto& [match, targets] : absent) {
    Finding finding = make_finding(
        FindingCode::claim_mismatch, artifact,
        fmt::format("The list asks for {}, which nothing was built for.{}", in_words(targets),
                    built.empty() ? "" : fmt::format(" Built for {}.", in_words(built))),
        {}, catalog);
    finding.targets = built;
    finding.missing = targets;
    policy::mark(finding, match);
    findings.push_back(std::move(finding));
  }
  std::ranges::move(overridden_in(artifact, list, is_built, acceptor, catalog),
                    std::back_inserter(findings));
  for (const Intent* intent : libraries) {
    if (intent->library().alternatives) continue;
    std::ranges::move(gaps_in(*intent, present, check, acceptor, catalog),
                      std::back_inserter(findings));
  }
  Module unclaimed;
  for (const Module* module : modules) {
    for (const Image& image : module->images) {
      const auto names_it = [&](const Claim& claim) {
        return claim.target == image.target
                   ? check.is_met_by(claim, image)
                   : list.dialect == catalog::Dialect::vllm && check.is_met_by(claim, image);
      };
      // nvcc also has targets that belong to no product, and so are in no table.
      const bool among_all = list.keyword == catalog::ArchList::Keyword::all &&
                             image.kind == ImageKind::cubin &&
                             catalog.capability(image.target.sm) == nullptr;
      if (!among_all && std::ranges::none_of(claims, names_it))
        unclaimed.images.push_back({image.kind, image.target});
    }
  }
  if (unclaimed.images.empty()) return findings;
  const std::vector<std::string> extra = target_names({&unclaimed});
  findings.push_back(make_finding(
      FindingCode::unclaimed_target, artifact,
      fmt::format("Also built, and not in the list: {}.", in_words(extra)), {}, catalog));
  findings.back().targets = extra;
  return findings;
}

}  // namespace gpuship::findings
