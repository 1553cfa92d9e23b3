#include "findings/kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/text.h"
#include "compat/kernel_faults.h"

namespace gpuship::findings {
namespace {

using compat::KernelFault;

constexpr std::size_t kFaultyFamiliesInMessage = 8;

struct KernelGroup {
  FindingCode code;
  policy::Match match;
  std::set<std::string_view> kernels;
  Devices gpus;
  std::set<const Module*> modules;
  std::vector<std::string> targets;
};

FindingCode code_of_fault(KernelFault::Kind kind) {
  if (kind == KernelFault::Kind::absent) return FindingCode::kernel_gap;
  return kind == KernelFault::Kind::stub ? FindingCode::stub_kernel : FindingCode::trap_kernel;
}

void add_groups(const std::vector<compat::KernelFault>& faults,
                const std::vector<policy::Match>& matches, const Device& gpu,
                std::vector<KernelGroup>& groups) {
  std::map<std::pair<FindingCode, policy::Match>, KernelGroup> own;
  for (std::size_t index = 0; index < faults.size(); ++index) {
    const auto& [kind, kernel, in] = faults[index];
    KernelGroup& group = own.try_emplace({code_of_fault(kind), matches[index]},
                                         KernelGroup{code_of_fault(kind), matches[index]})
                             .first->second;
    group.kernels.insert(kernel);
    group.modules.insert(in.module);
    add_once(group.targets, target_name(*in.image));
  }
  for (auto& [key, group] : own) {
    auto same = std::ranges::find_if(groups, [&group = group](const KernelGroup& other) {
      return other.code == group.code && other.match == group.match &&
             other.kernels == group.kernels;
    });
    if (same == groups.end()) same = groups.insert(same, {group.code, group.match, group.kernels});
    same->gpus.push_back(&gpu);
    same->modules.merge(group.modules);
    for (const std::string& target : group.targets) add_once(same->targets, target);
  }
}

Finding describe_kernels(const KernelGroup& group, const compat::Library& library,
                         const catalog::Catalog& catalog) {
  const std::vector<std::string>& targets = group.targets;
  const bool one = group.kernels.size() == 1;
  std::string fault = fmt::format("{} nothing but trap in the {} code, and for every other target",
                                  one ? "does" : "do", in_words(targets));
  if (group.code == FindingCode::kernel_gap) {
    fault = fmt::format("{} absent from the {} code, and there for other targets",
                        one ? "is" : "are", in_words(targets));
  } else if (group.code == FindingCode::stub_kernel) {
    fault =
        fmt::format("{} in the {} code, and real for other targets",
                    one ? "is empty or only fails" : "are empty or only fail", in_words(targets));
  }
  Finding finding = make_finding(
      group.code, library.path,
      fmt::format("{} {}.", counted(group.kernels.size(), "kernel"), fault), group.gpus, catalog);
  finding.families = families_of({group.kernels.begin(), group.kernels.end()});
  finding.targets = targets;
  finding.modules = group.modules.size();
  finding.message += name_families(finding.families, kFaultyFamiliesInMessage);
  finding.users_see = catalog.explanation(group.code).users_see_on(library.vendor);
  policy::mark(finding, group.match);
  return finding;
}

std::vector<Finding> describe_faults(
    const compat::Library& library, const std::vector<Device>& gpus,
    const policy::Acceptor& acceptor, const catalog::Catalog& catalog,
    const std::function<std::vector<KernelFault>(const Device&)>& faults_on) {
  std::vector<KernelGroup> groups;
  for (const Device& gpu : gpus) {
    const std::vector<compat::KernelFault> faults = faults_on(gpu);
    std::vector<policy::Case> cases;
    cases.reserve(faults.size());
    for (const compat::KernelFault& fault : faults)
      cases.push_back({code_of_fault(fault.kind), fault.in.module, {&fault.kernel, 1}});
    add_groups(faults, acceptor.match(library.path, &gpu, cases), gpu, groups);
  }
  std::vector<Finding> findings;
  findings.reserve(groups.size());
  for (const KernelGroup& group : groups)
    findings.push_back(describe_kernels(group, library, catalog));
  return findings;
}

}  // namespace

std::vector<Finding> check_kernels(const compat::Library& library, const std::vector<Device>& gpus,
                                   const policy::Acceptor& acceptor,
                                   const catalog::Catalog& catalog) {
  compat::KernelFaults finder(library, catalog);
  return describe_faults(library, gpus, acceptor, catalog,
                         [&](const Device& gpu) { return finder.on(gpu); });
}

std::vector<Finding> check_fallbacks(const compat::Library& library,
                                     const std::vector<Device>& gpus,
                                     const policy::Acceptor& acceptor,
                                     const catalog::Catalog& catalog) {
  std::vector<Finding> findings =
      describe_faults(library, gpus, acceptor, catalog,
                      [&](const Device& gpu) { return compat::stubs_in_fallbacks(library, gpu); });
  for (Finding& finding : findings) {
    finding.message +=
        " Host code that tests for \"this capability or newer\" sends the GPU there.";
    if (is_installed(library.package)) {
      finding.fix = fmt::format(
          "Turn that back end off, or install a release of {} that was built for this GPU.",
          library.package->name);
    }
  }
  return findings;
}

}  // namespace gpuship::findings
