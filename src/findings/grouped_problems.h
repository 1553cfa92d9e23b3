#pragma once

#include <map>
#include <set>
#include <vector>

#include "compat/evaluate.h"
#include "findings/make.h"
#include "policy/accept.h"

namespace gpuship::findings {

// One problem of one file becomes one finding, on however many GPUs it shows.
class GroupedProblems {
 public:
  struct Group {
    const compat::Library* library = nullptr;
    compat::Problem problem;
    policy::Match match;
    Devices gpus;
    std::map<std::string_view, std::set<const compat::Part*>> parts_by_rule;
  };

  GroupedProblems(const policy::Acceptor& acceptor, const catalog::Catalog& catalog)
      : acceptor_(acceptor), catalog_(catalog) {}

  void add(const compat::FileEvaluation& file, const Device& gpu);

  // By file, then by kind of problem.
  std::vector<const Group*> groups() const;
  Finding describe(const Group& group, bool outside_the_input) const;

 private:
  void add(const compat::FileEvaluation& file, compat::Problem problem, policy::Match match,
           const Device& gpu);

  const policy::Acceptor& acceptor_;
  const catalog::Catalog& catalog_;
  std::map<std::tuple<const compat::Library*, compat::Problem, policy::Match>, Group> groups_;
};

}  // namespace gpuship::findings
