#include "commands/plan/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "findings/make.h"

namespace gpuship::plan {
namespace {

using Words = std::vector<std::string>;

Words targets_with(std::initializer_list<Use> uses, const LibraryPlan& library, const Plan& plan) {
  Words names;
  for (std::size_t index = 0; index < plan.targets.size(); ++index) {
    if (std::ranges::count(uses, library.uses[index]) > 0)
      names.push_back(name_of(plan.targets[index]));
  }
  return names;
}

Words sentences_on_gpus(const LibraryPlan& library) {
  std::map<std::string, Words> by_upgrade;
  Words unsure;
  for (const LibraryPlan::Gap& gap : library.gaps)
    add_once(gap.unknown && gap.upgrade.empty() ? unsure : by_upgrade[gap.upgrade],
             name_of(gap.gpu));
  Words sentences;
  for (const auto& [upgrade, gpus] : by_upgrade) {
    sentences.push_back(upgrade.empty()
                            ? fmt::format("It does not serve {}.", in_words(gpus))
                            : fmt::format("{} {} {}.", in_words(gpus),
                                          gpus.size() == 1 ? "needs" : "need", upgrade));
  }
  if (!unsure.empty())
    sentences.push_back(fmt::format("Whether it serves {} is unknown.", in_words(unsure)));
  return sentences;
}

}  // namespace

std::optional<Finding> finding_of(const LibraryPlan& library, const Plan& plan,
                                  const catalog::Catalog& catalog) {
  if (library.absent.empty() && library.gaps.empty()) return std::nullopt;
  const Words out = targets_with({Use::no, Use::unknown}, library, plan);
  std::string lead = fmt::format("Leave {} out on {}.", library.title(), in_words(out));
  if (!library.absent.empty()) {
    lead = fmt::format("Leave {} out: {}.", library.title(), library.absent);
  } else if (out.empty()) {
    lead = fmt::format("{} serves only some GPUs of {}.", library.title(),
                       in_words(targets_with({Use::partly}, library, plan)));
  }
  Words sentences = sentences_on_gpus(library);
  sentences.insert(sentences.begin(), lead);
  Finding finding =
      findings::make_finding(FindingCode::library_gap, "", join(sentences, " "), {}, catalog);
  for (const LibraryPlan::Gap& gap : library.gaps) add_once(finding.gpus, gap.gpu.name);
  finding.targets = out;
  if (library.support.device_link)
    finding.users_see = "\"nvlink error: Undefined reference\", late in the build";
  if (!library.absent.empty()) finding.users_see.clear();
  return finding;
}

}  // namespace gpuship::plan
