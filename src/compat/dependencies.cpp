#include "compat/dependencies.h"

#include <algorithm>
#include <map>
#include <set>

namespace gpuship::compat {
namespace {

bool is_gap(const Problem& problem) {
  return problem.is<NoCode>() || problem.is<ModuleGap>();
}

// It has nothing for the GPU, or so little that it cannot be meant to support it.
bool lacks_gpu(const FileEvaluation& file) {
  const ModuleCounts& counts = file.judgement.modules;
  return counts.missing > counts.loading() &&
         std::ranges::any_of(file.problems, [](const Problem& problem) {
           return (problem.is<NoCode>() && !problem.doubtful) || problem.gap() == Gap::mistake;
         });
}

// Nothing if no gap lowers its verdict. A file that host code picks from has a gap without parts.
std::optional<std::set<const Part*>> failing_parts(const FileEvaluation& file) {
  std::optional<std::set<const Part*>> parts;
  for (const Problem& problem : file.problems) {
    const bool lowers_verdict = problem.is<ModuleGap>() && !is_intended(problem.gap()) &&
                                file.judgement.verdict == Verdict::partial;
    if (!problem.is<NoCode>() && !lowers_verdict) continue;
    if (!parts) parts.emplace();
    parts->insert(problem.parts.begin(), problem.parts.end());
  }
  return parts;
}

}  // namespace

void blame_dependencies(std::vector<FileEvaluation>& files, const loader::Closure& closure) {
  // A library without GPU code that opens others, as cuDNN's does, has nothing but them to run.
  std::map<std::string_view, bool> opener_is_helpless;
  for (const FileEvaluation& file : files) {
    opener_is_helpless[file.library->path] = false;
    const auto used = closure.dependencies.find(file.library->path);
    if (used == closure.dependencies.end() || used->second.opener.empty() ||
        file.library->parts.empty())
      continue;
    bool& helpless = opener_is_helpless.try_emplace(used->second.opener, true).first->second;
    helpless = helpless && lacks_gpu(file);
  }
  for (FileEvaluation& file : files) {
    const auto used = closure.dependencies.find(file.library->path);
    if (used == closure.dependencies.end()) continue;
    const loader::Dependency& dependency = used->second;
    const bool certain =
        lacks_gpu(file) && (dependency.linked || opener_is_helpless[dependency.opener]);
    const auto parts = failing_parts(file);
    if (!dependency.inside) std::erase_if(file.problems, is_gap);
    if (!parts || (dependency.inside && !certain)) continue;
    file.problems.push_back({DependencyGap{dependency.linked, dependency.users},
                             !certain,
                             {parts->begin(), parts->end()}});
  }
}

}  // namespace gpuship::compat
