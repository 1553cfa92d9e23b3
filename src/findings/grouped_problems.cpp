#include "findings/grouped_problems.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace gpuship::findings {

using compat::Part;
using compat::Problem;

std::vector<policy::Match> match_problems(const compat::FileEvaluation& file, const Device& gpu,
                                          const policy::Acceptor& acceptor,
                                          const catalog::Catalog& catalog) {
  std::vector<policy::Case> cases;
  for (const Problem& problem : file.problems) {
    const Demand demand = demand_of(problem, *file.library, catalog);
    if (problem.parts.empty()) cases.push_back({code_of(problem)});
    for (const Part* part : problem.parts)
      cases.push_back({code_of(problem), part->module, part->module->kernel_names, {}, demand});
  }
  return acceptor.match(file.library->path, &gpu, cases);
}

// A problem's parts go separate ways where the policy accepts only some.
void GroupedProblems::add(const compat::FileEvaluation& file, const Stakes& stakes,
                          const Device& gpu) {
  const std::vector<policy::Match> matches = match_problems(file, gpu, acceptor_, catalog_);
  auto next = matches.begin();
  for (const Problem& problem : file.problems) {
    std::map<policy::Match, std::vector<const Part*>> parts_by_match;
    if (problem.parts.empty()) parts_by_match[*next++];
    for (const Part* part : problem.parts) parts_by_match[*next++].push_back(part);
    for (auto& [match, parts] : parts_by_match) {
      Group piece{file.library, problem, match, stakes};
      piece.problem.parts = std::move(parts);
      // The wait is the same whichever file causes it.
      if (problem.is<compat::Jit>() && stakes.role == compat::FileRole::optional &&
          stakes.feature.empty())
        piece.stakes = {.built_by_reader = stakes.built_by_reader};
      add(file, std::move(piece), gpu);
    }
  }
}

void GroupedProblems::add(const compat::FileEvaluation& file, Group piece, const Device& gpu) {
  Problem& problem = piece.problem;
  const std::vector<const Part*> parts = problem.parts;
  const std::uint64_t ptx_bytes = problem.ptx_bytes;
  std::string version;
  if (auto* old = std::get_if<compat::TooOld>(&problem.what))
    version = std::exchange(old->version, {});
  // Code that is picked by GPU leaves other modules out on each, and one finding says enough.
  if (is_intended(problem.gap()) || is_installed(file.library->package)) {
    problem.parts.clear();
    problem.ptx_bytes = 0;
  }
  Group& group =
      groups_.try_emplace({file.library, problem, piece.match, piece.stakes}, piece).first->second;
  if (std::ranges::count(group.gpus, &gpu) == 0) group.gpus.push_back(&gpu);
  add_once(group.versions, version);
  group.counts.insert(parts.size());
  group.ptx_bytes = std::max(group.ptx_bytes, ptx_bytes);
  for (const Part* part : parts) {
    const std::string_view rule = file.parts[part - file.library->parts.data()].rule;
    group.parts_by_rule[problem.is<compat::ModuleGap>() ? rule : ""].insert(part);
  }
}

GroupedProblems::Groups GroupedProblems::groups() const {
  Groups all;
  all.reserve(groups_.size());
  for (const auto& [key, group] : groups_) all.push_back(&group);
  return all;
}

std::vector<GroupedProblems::Groups> GroupedProblems::by_cause(const Groups& groups) {
  const auto cause_of = [](const Group& group) {
    const compat::Library& library = *group.library;
    const Problem& problem = group.problem;
    // A builder mends each file's own sources, and each has its own way to a dependency.
    const bool by_itself = library.parts.empty() || library.alternatives ||
                           problem.is<compat::DependencyGap>() ||
                           (problem.is<compat::ModuleGap>() && !is_installed(library.package));
    // Without a package, only the same targets show one build.
    return std::tuple(
        by_itself ? &group : nullptr, library.package,
        library.package == nullptr ? target_names(modules_of(library)) : std::vector<std::string>(),
        problem.what, problem.doubtful, code_of(problem), group.match, group.stakes,
        // A newer driver is one fix, whichever files each GPU would load.
        problem.is<compat::TooOld>() ? Devices() : group.gpus);
  };
  std::map<decltype(cause_of(Group())), std::size_t> places;
  std::vector<Groups> causes;
  for (const Group* group : groups) {
    const std::size_t place = places.try_emplace(cause_of(*group), causes.size()).first->second;
    causes.resize(std::max(causes.size(), place + 1));
    causes[place].push_back(group);
  }
  return causes;
}

Finding GroupedProblems::describe(const Groups& groups, bool intent_is_stated) const {
  const Group& first = *groups.front();
  SharedProblem shared{first.problem};
  std::vector<std::string> versions;
  shared.problem.parts.clear();
  shared.problem.ptx_bytes = 0;
  std::map<std::string_view, std::size_t> modules_by_rule;
  for (const Group* group : groups) {
    std::set<const Part*> own;
    for (const auto& [rule, parts] : group->parts_by_rule) {
      own.insert(parts.begin(), parts.end());
      if (!rule.empty()) modules_by_rule[rule] += parts.size();
    }
    if (std::ranges::count(shared.libraries, group->library) == 0)
      shared.libraries.push_back(group->library);
    for (const Device* gpu : group->gpus) {
      if (std::ranges::count(shared.gpus, gpu) == 0) shared.gpus.push_back(gpu);
    }
    for (const std::string& version : group->versions) add_once(versions, version);
    std::ranges::copy(own, std::back_inserter(shared.problem.parts));
    shared.problem.ptx_bytes += group->ptx_bytes;
    shared.differs_by_gpu = shared.differs_by_gpu || group->counts != std::set{own.size()};
  }
  // They point into the list that the user gave.
  std::ranges::sort(shared.gpus);
  std::ranges::sort(shared.problem.parts);
  shared.problem.parts.erase(std::ranges::unique(shared.problem.parts).begin(),
                             shared.problem.parts.end());
  if (auto* old = std::get_if<compat::TooOld>(&shared.problem.what))
    old->version = join(versions, " or ");
  Finding finding = describe_problem(shared, catalog_);
  for (const auto& [rule, modules] : modules_by_rule) finding.rules.push_back({rule, modules});
  std::ranges::stable_sort(finding.rules, std::greater(), &FiredRule::modules);
  fit_to_reader(shared, first.stakes, intent_is_stated, catalog_, finding);
  policy::mark(finding, first.match);
  return finding;
}

}  // namespace gpuship::findings
