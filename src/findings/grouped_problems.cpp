#include "findings/grouped_problems.h"

#include <algorithm>

#include "findings/problems.h"

namespace gpuship::findings {

using compat::Part;
using compat::Problem;

// A problem's parts go separate ways where the policy accepts only some.
void GroupedProblems::add(const compat::FileEvaluation& file, const Device& gpu) {
  std::vector<policy::Case> cases;
  for (const Problem& problem : file.problems) {
    const Demand demand = demand_of(problem, *file.library, catalog_);
    if (problem.parts.empty()) cases.push_back({code_of(problem)});
    for (const Part* part : problem.parts)
      cases.push_back({code_of(problem), part->module, part->module->kernel_names, {}, demand});
  }
  const std::vector<policy::Match> matches = acceptor_.match(file.library->path, &gpu, cases);
  auto next = matches.begin();
  for (const Problem& problem : file.problems) {
    std::map<policy::Match, std::vector<const Part*>> parts_by_match;
    if (problem.parts.empty()) parts_by_match[*next++];
    for (const Part* part : problem.parts) parts_by_match[*next++].push_back(part);
    for (auto& [match, parts] : parts_by_match) {
      Problem piece = problem;
      piece.parts = std::move(parts);
      add(file, std::move(piece), match, gpu);
    }
  }
}

void GroupedProblems::add(const compat::FileEvaluation& file, Problem problem, policy::Match match,
                          const Device& gpu) {
  const std::vector<const Part*> parts = problem.parts;
  // Code that is picked by GPU leaves other modules out on each, and one finding says enough.
  if (is_intended(problem.gap())) problem.parts.clear();
  Group& group =
      groups_.try_emplace({file.library, problem, match}, Group{file.library, problem, match})
          .first->second;
  group.gpus.push_back(&gpu);
  for (const Part* part : parts) {
    const std::string_view rule = file.parts[part - file.library->parts.data()].rule;
    group.parts_by_rule[problem.is<compat::ModuleGap>() ? rule : ""].insert(part);
  }
}

std::vector<const GroupedProblems::Group*> GroupedProblems::groups() const {
  std::vector<const Group*> all;
  all.reserve(groups_.size());
  for (const auto& [key, group] : groups_) all.push_back(&group);
  return all;
}

Finding GroupedProblems::describe(const Group& group, bool outside_the_input) const {
  std::set<const Part*> all_parts;
  std::vector<FiredRule> rules;
  for (const auto& [rule, parts] : group.parts_by_rule) {
    all_parts.insert(parts.begin(), parts.end());
    if (!rule.empty()) rules.push_back({rule, parts.size()});
  }
  std::ranges::stable_sort(rules, std::greater(), &FiredRule::modules);
  Problem problem = group.problem;
  problem.parts.assign(all_parts.begin(), all_parts.end());
  Finding finding = describe_problem(problem, *group.library, group.gpus, catalog_);
  finding.rules = std::move(rules);
  if (problem.is<compat::Jit>() && outside_the_input)
    finding.fix = "Require a release of that library with machine code for this GPU.";
  policy::mark(finding, group.match);
  return finding;
}

}  // namespace gpuship::findings
