#pragma once

#include <map>
#include <set>
#include <vector>

#include "compat/evaluate.h"
#include "findings/reader.h"
#include "policy/accept.h"

namespace gpuship::findings {

// Which of the policy's entries bears on each part of each of a file's problems, in their order. A
// problem without parts has one.
std::vector<policy::Match> match_problems(const compat::FileEvaluation& file, const Device& gpu,
                                          const policy::Acceptor& acceptor,
                                          const catalog::Catalog& catalog);

// One cause becomes one finding, on however many GPUs and in however many files it shows.
class GroupedProblems {
 public:
  // One problem of one file.
  struct Group {
    const compat::Library* library = nullptr;
    compat::Problem problem;
    policy::Match match;
    Stakes stakes;
    Devices gpus;
    std::vector<std::string> versions;  // of the software that is too old
    std::map<std::string_view, std::set<const compat::Part*>> parts_by_rule;
    std::set<std::size_t> counts;  // of its parts on each GPU
    std::uint64_t ptx_bytes = 0;
  };
  using Groups = std::vector<const Group*>;

  GroupedProblems(const policy::Acceptor& acceptor, const catalog::Catalog& catalog)
      : acceptor_(acceptor), catalog_(catalog) {}

  void add(const compat::FileEvaluation& file, const Stakes& stakes, const Device& gpu);

  // By file, then by kind of problem.
  Groups groups() const;
  // Those of one package that share a cause and their GPUs come together, at the first one's place.
  static std::vector<Groups> by_cause(const Groups& groups);
  Finding describe(const Groups& groups, bool intent_is_stated) const;

 private:
  void add(const compat::FileEvaluation& file, Group piece, const Device& gpu);

  const policy::Acceptor& acceptor_;
  const catalog::Catalog& catalog_;
  std::map<std::tuple<const compat::Library*, compat::Problem, policy::Match, Stakes>, Group>
      groups_;
};

}  // namespace gpuship::findings
