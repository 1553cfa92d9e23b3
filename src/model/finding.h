#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/version.h"
#include "model/finding_code.h"
#include "model/remedy.h"

namespace gpuship {

enum class Severity : std::uint8_t { error, warning, note };

struct KernelFamily {
  std::string name;
  std::size_t kernels = 0;
};

// How much a finding asks for, and so how much of it a policy's entry accepts.
struct Demand {
  std::optional<std::uint64_t> bytes;
  std::optional<std::uint64_t> installed_bytes;
  std::optional<DriverVersion> driver;
  std::optional<Version> rocm;
};

struct FiredRule {
  std::string_view name;
  std::size_t modules = 0;
};

struct Finding {
  FindingCode code;
  Severity severity = Severity::error;
  std::vector<std::string> gpus;
  std::string path;
  std::string message;
  std::string users_see;
  std::string fix;
  std::vector<KernelFamily> families;  // the largest first
  std::vector<std::string> targets;    // that the affected modules were built for
  std::vector<std::string> sources;    // their source files or archive members, where known
  std::vector<std::string> missing;    // the targets that an arch list asks for in vain
  std::size_t modules = 0;             // how many are affected, unless it is a whole file
  std::vector<FiredRule> rules;        // that judged a gap, the one with most modules first
  Demand demand;
  std::string package;
  std::vector<std::string> paths;  // if it is about several files, of which `path` is the first
  std::string place;               // for its reader, where that is not its path: "torch 2.8.0"
  bool by_stated_intent = false;   // it would be no error without a policy or an arch list
  std::vector<Remedy> remedies;

  // The entry of the policy that has a say on it, and its reason if it accepts the finding.
  unsigned policy_line = 0;
  std::string accepted_because;
};

inline bool leaves_job_undone(const Finding& finding) {
  return (finding.code == FindingCode::unreadable || finding.code == FindingCode::not_slimmed) &&
         finding.severity == Severity::error;
}

inline std::string_view name_of(Severity severity) {
  if (severity == Severity::error) return "error";
  return severity == Severity::warning ? "warning" : "note";
}

}  // namespace gpuship
