#include "policy/accept.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/nested_path.h"
#include "base/text.h"
#include "compat/name_clues.h"
#include "formats/object/demangle.h"

namespace gpuship::policy {
namespace {

bool covers_code(const Accept& entry, FindingCode code) {
  constexpr std::array kGaps = {
      FindingCode::no_code,     FindingCode::module_gap,     FindingCode::family_hole,
      FindingCode::jit_only,    FindingCode::kernel_gap,     FindingCode::stub_kernel,
      FindingCode::trap_kernel, FindingCode::dependency_gap, FindingCode::missing_kernel_data};
  return entry.codes.empty() ? std::ranges::count(kGaps, code) > 0
                             : std::ranges::count(entry.codes, code) > 0;
}

// A target stands for every product that has it.
bool covers_gpu(const Accept& entry, const Device& gpu) {
  return entry.gpus.empty() || std::ranges::any_of(entry.gpus, [&](const Device& named) {
           return named.name == gpu.name || (!named.is_product() && !contains(named.name, ":") &&
                                             named.architecture() == gpu.architecture());
         });
}

// A pattern may leave out any of the folders and archives in front.
bool covers_file(const Accept& entry, std::string_view path) {
  const std::string plain = "/" + NestedPath(path).flattened();
  return entry.files.empty() || std::ranges::any_of(entry.files, [&](std::string_view pattern) {
           if (!strip_prefix(pattern, "./")) strip_prefix(pattern, "/");
           return matches_glob("*/" + NestedPath(pattern).flattened(), plain);
         });
}

bool covers_kernel(const Accept& entry, std::string_view symbol) {
  const std::string family = object::family_name(symbol);
  return std::ranges::any_of(entry.kernels, [&](const std::string& pattern) {
    if (!contains(pattern, "<")) return matches_glob(pattern, family);
    const std::string whole = object::stable_name(symbol);
    std::string_view name = whole;
    strip_prefix(name, "void ");
    return matches_glob(pattern + "*", name);
  });
}

bool covers_kernels(const Accept& entry, const Case& each) {
  if (entry.kernels.empty()) return true;
  if (each.kernels.empty()) return each.module != nullptr && entry.modules.has_value();
  const bool only_probes = std::ranges::all_of(each.kernels, compat::is_probe_kernel);
  return std::ranges::all_of(each.kernels, [&](std::string_view symbol) {
    return (!only_probes && compat::is_probe_kernel(symbol)) || covers_kernel(entry, symbol);
  });
}

// An entry with limits is only for findings that ask for one of those things.
bool covers_demand(const Demand& most, const Demand& asked) {
  const bool limited = most.bytes || most.installed_bytes || most.driver || most.rocm;
  return !limited || (most.bytes && asked.bytes) ||
         (most.installed_bytes && asked.installed_bytes) || (most.driver && asked.driver) ||
         (most.rocm && asked.rocm);
}

// The limit that is exceeded, or nothing.
std::string exceeded(const Demand& most, const Demand& asked) {
  if (most.bytes && asked.bytes > most.bytes) return with_commas(*most.bytes) + " bytes";
  if (most.installed_bytes && asked.installed_bytes > most.installed_bytes)
    return with_commas(*most.installed_bytes) + " bytes";
  if (most.driver && asked.driver && !most.driver->satisfies(*asked.driver))
    return "driver " + most.driver->text();
  return most.rocm && asked.rocm > most.rocm ? "ROCm " + most.rocm->text() : "";
}

}  // namespace

Acceptor::Acceptor(const Policy& policy, const std::string& platform) {
  for (const Accept& entry : policy.accepts) {
    if (entry.expired ||
        (!entry.platforms.empty() && std::ranges::count(entry.platforms, platform) == 0))
      continue;
    if (entry.files.empty()) entries_[""].push_back(&entry);
    for (const std::string_view pattern : entry.files) {
      const std::string_view name = base_name(pattern);
      entries_[name.substr(0, name.find_first_of("*?"))].push_back(&entry);
    }
  }
}

std::set<const Accept*> Acceptor::candidates_for(std::string_view path) const {
  std::set<const Accept*> found;
  if (const auto any = entries_.find(""); any != entries_.end())
    found.insert(any->second.begin(), any->second.end());
  // A `*` also takes in slashes, so the pattern's last name may start at any of the path's.
  for (const std::string_view name : NestedPath(path).components()) {
    for (std::size_t length = 1; length <= name.size(); ++length) {
      const std::string_view start = name.substr(0, length);
      const auto next = entries_.lower_bound(start);
      if (next == entries_.end() || !next->first.starts_with(start)) break;
      if (next->first == start) found.insert(next->second.begin(), next->second.end());
    }
  }
  return found;
}

std::vector<Match> Acceptor::match(std::string_view path, const Device* gpu,
                                   const std::vector<Case>& cases) const {
  std::vector<Match> matches(cases.size());
  for (const Accept* candidate : candidates_for(path)) {
    const Accept& entry = *candidate;
    if ((gpu != nullptr && !covers_gpu(entry, *gpu)) || !covers_file(entry, path)) continue;
    std::vector<Match*> covered;
    std::set<const Module*> modules;
    for (std::size_t index = 0; index < cases.size(); ++index) {
      const bool open = matches[index].entry == nullptr || matches[index].over_limit;
      if (!open || !covers_code(entry, cases[index].code) || !covers_kernels(entry, cases[index]) ||
          (!entry.targets.empty() && std::ranges::count(entry.targets, cases[index].target) == 0))
        continue;
      if (!covers_demand(entry.most, cases[index].demand)) continue;
      if (!exceeded(entry.most, cases[index].demand).empty()) {
        matches[index] = {&entry, true};
        continue;
      }
      covered.push_back(&matches[index]);
      modules.insert(cases[index].module);
    }
    // Which of too many modules is the new one cannot be told, so none is accepted.
    for (Match* each : covered) *each = {&entry, modules.size() > entry.modules.value_or(SIZE_MAX)};
  }
  return matches;
}

std::vector<Finding> Acceptor::split(const Finding& finding,
                                     const std::vector<Device>& known) const {
  if (leaves_job_undone(finding)) return {finding};
  const auto match_on = [&](const Device* gpu) {
    return match(finding.path, gpu, {{.code = finding.code, .demand = finding.demand}}).front();
  };
  std::map<Match, std::vector<std::string>> gpus_by_match;
  if (finding.gpus.empty()) gpus_by_match[match_on(nullptr)];
  for (const std::string& name : finding.gpus)
    gpus_by_match[match_on(&*std::ranges::find(known, name, &Device::name))].push_back(name);
  std::vector<Finding> parts;
  for (const auto& [found, gpus] : gpus_by_match) {
    parts.push_back(finding);
    parts.back().gpus = gpus;
    mark(parts.back(), found);
  }
  return parts;
}

void mark(Finding& finding, Match match) {
  if (match.entry == nullptr) return;
  finding.policy_line = match.entry->line;
  if (match.over_limit) {
    const std::string limit = exceeded(match.entry->most, finding.demand);
    finding.message +=
        fmt::format(" The policy's entry on line {} accepts only {}.", match.entry->line,
                    limit.empty() ? counted(match.entry->modules.value_or(0), "such module")
                                  : "up to " + limit);
  } else {
    finding.accepted_because = match.entry->reason;
  }
}

std::vector<Finding> settle(std::vector<Finding>& findings, const Policy& policy,
                            std::optional<bool> jit) {
  std::map<FindingCode, Severity> severities = policy.severities;
  if (jit.has_value())
    severities.try_emplace(FindingCode::jit_only, *jit ? Severity::note : Severity::error);
  for (Finding& finding : findings) {
    if (const auto own = severities.find(finding.code); own != severities.end())
      finding.severity = own->second;
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  const auto is_accepted = [](const Finding& finding) { return !finding.accepted_because.empty(); };
  std::vector<Finding> accepted;
  std::ranges::copy_if(findings, std::back_inserter(accepted), is_accepted);
  std::erase_if(findings, is_accepted);
  return accepted;
}

std::vector<const Accept*> unused_entries(const Policy& policy, const Scope& scope) {
  std::vector<const Accept*> unused;
  for (const Accept& entry : policy.accepts) {
    const auto any_in = [](const auto& own, const auto& set) {
      return std::ranges::any_of(own, [&](const auto& each) { return set.contains(each); });
    };
    // Each of its GPUs must have been judged: the entry may be there for the one that was not.
    const bool gpus_judged = std::ranges::all_of(entry.gpus, [&](const Device& named) {
      return std::ranges::any_of(
          scope.gpus, [&](const Device& gpu) { return covers_gpu({.gpus = {named}}, gpu); });
    });
    const bool had_a_chance = (gpus_judged || scope.all_gpus) &&
                              !any_in(entry.codes, scope.skipped_codes) &&
                              (entry.platforms.empty() || any_in(entry.platforms, scope.platforms));
    if (!scope.used_lines.contains(entry.line) && (had_a_chance || entry.expired))
      unused.push_back(&entry);
  }
  return unused;
}

}  // namespace gpuship::policy
