#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"

// Holds findings against the policy's [[accept]] entries and severities.
namespace gpuship::policy {

// The smallest thing that can be accepted: some kernels of one module, or a whole file.
struct Case {
  FindingCode code;
  const Module* module = nullptr;
  std::span<const std::string_view> kernels;
  std::string_view target;  // of a claim
  Demand demand;
};

// The entry that bears on a case, if any.
struct Match {
  const Accept* entry = nullptr;
  bool over_limit = false;  // the entry fits, but allows fewer modules, or less than is asked for

  auto operator<=>(const Match&) const = default;
};

class Acceptor {
 public:
  // `policy` must outlive it.
  Acceptor(const Policy& policy, const std::string& platform);

  bool is_empty() const { return entries_.empty(); }

  // One match for each case. They must be all the cases of that kind in the file, on that GPU.
  std::vector<Match> match(std::string_view path, const Device* gpu,
                           const std::vector<Case>& cases) const;

  // For a finding about a whole file: a copy for each match among its GPUs, which are in `known`.
  std::vector<Finding> split(const Finding& finding, const std::vector<Device>& known) const;

 private:
  // In the policy's order.
  std::set<const Accept*> candidates_for(std::string_view path) const;

  // By how the last name of a file pattern starts, since a policy may have an entry for each file.
  std::map<std::string_view, std::vector<const Accept*>> entries_;
};

void mark(Finding& finding, Match match);

// Sets the severities that the policy asks for, puts errors first, and takes out what is accepted.
std::vector<Finding> settle(std::vector<Finding>& findings, const Policy& policy,
                            std::optional<bool> jit);

// What one command looked at. An entry for anything else had no chance to be used.
struct Scope {
  std::vector<Device> gpus;
  bool all_gpus = false;  // they are all that the policy names
  std::set<std::string> platforms;
  std::set<FindingCode> skipped_codes;
  std::set<unsigned> used_lines;
};

std::vector<const Accept*> unused_entries(const Policy& policy, const Scope& scope);

}  // namespace gpuship::policy
