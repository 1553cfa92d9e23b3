#pragma once

#include <vector>

#include "commands/command.h"
#include "policy/policy.h"

// What the commands that follow a policy do with their flags.
namespace gpuship {

struct GateFlags {
  std::vector<std::string> gpus;
  std::optional<std::string> policy;
  bool no_policy = false;
  bool device_only = false;
  bool strict = false;
};

void add_gate_flags(FlagSet& set, GateFlags& flags);

// "local" among them stands for this machine's.
std::vector<Device> named_gpus(const std::vector<std::string>& lists,
                               const catalog::Catalog& catalog);

// Empty if there is none.
policy::Policy policy_in_force(const GateFlags& flags, const catalog::Catalog& catalog);

// The policy's `strict` spares unused entries: fixing a gap must not fail the release.
int gate_exit_code(std::vector<Finding> findings, const GateFlags& flags,
                   const policy::Policy& policy);

}  // namespace gpuship
