#include "commands/gate.h"

#include "base/error.h"
#include "compat/catalog/gpu_names.h"
#include "compat/machine/local_gpus.h"

namespace gpuship {

void add_gate_flags(FlagSet& set, GateFlags& flags) {
  add_gpu_flag(set, flags.gpus,
               "GPUs, as in t4,a100,\"RTX 4090\",9.0,mi300x or local. Without this\n"
               "or a policy, every generation");
  set.add("--policy", "FILE", &flags.policy,
          "The policy (default: the nearest gpuship.toml or pyproject.toml)");
  set.add("--no-policy", &flags.no_policy, "Look for no policy").excludes = "--policy";
  set.add("--device-only", &flags.device_only, "Leave the host CPU out");
  add_strict_flag(set, flags.strict);
}

std::vector<Device> named_gpus(const std::vector<std::string>& lists,
                               const catalog::Catalog& catalog) {
  return catalog::parse_gpus(lists, catalog, machine::local_gpus);
}

policy::Policy policy_in_force(const GateFlags& flags, const catalog::Catalog& catalog) {
  if (flags.policy == "") throw CommandError("--policy needs the name of a file");
  if (flags.no_policy) return {};
  const std::optional<std::string> path = flags.policy ? flags.policy : policy::find_policy(".");
  return path ? policy::load_policy(*path, catalog) : policy::Policy();
}

int gate_exit_code(std::vector<Finding> findings, const GateFlags& flags,
                   const policy::Policy& policy) {
  std::erase_if(findings, [&](const Finding& finding) {
    return !flags.strict && finding.code == FindingCode::unused_accept &&
           finding.severity != Severity::error;
  });
  return exit_code(findings, flags.strict || policy.strict);
}

}  // namespace gpuship
