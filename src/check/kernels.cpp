#include "check/kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.h"

namespace gpuship::check {
namespace {

constexpr std::size_t kFamiliesInMessage = 8;

// The kernels of the -rdc sources that the link left out, which are a module-gap already.
std::set<std::string_view> kernels_of_missing_parts(const Library& library, const Device& gpu,
                                                    const catalog::Catalog& catalog) {
  std::set<std::string_view> kernels;
  if (library.links.empty()) return kernels;
  const std::vector<Outcome> outcomes = outcomes_on(library, gpu, catalog);
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    const auto& names = library.parts[index].module->kernel_names;
    if (!catalog::loads(outcomes[index].load)) kernels.insert(names.begin(), names.end());
  }
  return kernels;
}

}  // namespace

std::vector<LoadedImage> loaded_images(const Library& library, const Device& gpu,
                                       const catalog::Catalog& catalog) {
  std::vector<LoadedImage> loaded;
  std::set<const Module*> seen;
  const auto add = [&](const Module* module) {
    const Image* image = catalog::select(*module, gpu).image;
    if (image != nullptr && seen.insert(module).second) loaded.push_back({module, image});
  };
  const std::vector<Outcome> outcomes = outcomes_on(library, gpu, catalog);
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    const Part& part = library.parts[index];
    if (!catalog::loads(outcomes[index].load)) continue;
    if (library.links.empty()) {
      loaded.push_back({part.module, outcomes[index].image});
    } else if (part.links.empty() || outcomes[index].relinked) {
      add(part.module);
    } else {
      for (const std::size_t link : part.links) add(library.links[link]);
    }
  }
  return loaded;
}

const std::vector<KernelCheck::Fault>& KernelCheck::faults_of(LoadedImage loaded) {
  const auto [entry, is_new] = faults_.try_emplace(loaded.image);
  std::vector<Fault>& faults = entry->second;
  const std::vector<Kernel>* own = kernels_of(*loaded.module, *loaded.image);
  if (!is_new || own == nullptr) return faults;

  struct Elsewhere {
    bool real = false;
    bool only_traps = true;
    bool here = false;
  };
  std::unordered_map<std::string_view, Elsewhere> kernels;
  for (const Image& sibling : loaded.module->images) {
    const std::vector<Kernel>* theirs = kernels_of(*loaded.module, sibling);
    if (theirs == nullptr || theirs == own) continue;
    for (const Kernel& kernel : *theirs) {
      Elsewhere& elsewhere = kernels[kernel.name];
      elsewhere.real = elsewhere.real || kernel.body == Body::real;
      elsewhere.only_traps = elsewhere.only_traps && kernel.body == Body::traps;
    }
  }
  for (const Kernel& kernel : *own) {
    const auto found = kernels.find(kernel.name);
    if (found != kernels.end()) found->second.here = true;
    const Elsewhere elsewhere = found != kernels.end() ? found->second : Elsewhere();
    if (is_stub(kernel.body) && elsewhere.real) faults.push_back({"stub-kernel", kernel.name});
    if (kernel.body == Body::traps && elsewhere.only_traps && !loaded.module->original)
      faults.push_back({"trap-kernel", kernel.name});
  }
  for (const auto& [name, elsewhere] : kernels) {
    if (!elsewhere.here) faults.push_back({"kernel-gap", name});
  }
  return faults;
}

void KernelCheck::judge(const Device& gpu) {
  const std::set<std::string_view> reported = kernels_of_missing_parts(library_, gpu, catalog_);
  std::vector<policy::Case> cases;
  std::vector<const Image*> images;
  for (const LoadedImage loaded : loaded_images(library_, gpu, catalog_)) {
    for (const Fault& fault : faults_of(loaded)) {
      if (fault.code == "kernel-gap" && reported.contains(fault.kernel)) continue;
      cases.push_back({fault.code, loaded.module, {&fault.kernel, 1}});
      images.push_back(loaded.image);
    }
  }
  const std::vector<policy::Ruling> rulings = acceptor_.rule(library_.path, &gpu, cases);
  std::map<std::pair<std::string_view, policy::Ruling>, std::pair<Subject, Affected>> groups;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    auto& [subject, affected] = groups[{cases[index].code, rulings[index]}];
    subject.code = cases[index].code;
    subject.ruling = rulings[index];
    subject.kernels.insert(cases[index].kernels.front());
    affected.modules.insert(cases[index].module);
    add_once(affected.targets, target_name(*images[index]));
  }
  for (auto& [key, group] : groups) {
    auto same = std::ranges::find(found_, group.first, &std::pair<Subject, Affected>::first);
    if (same == found_.end()) same = found_.insert(same, {group.first, {}});
    same->second.gpus.push_back(&gpu);
    same->second.modules.merge(group.second.modules);
    for (const std::string& target : group.second.targets) add_once(same->second.targets, target);
  }
}

Finding KernelCheck::describe(const Subject& subject, const Affected& affected) const {
  const std::vector<std::string>& targets = affected.targets;
  const bool one = subject.kernels.size() == 1;
  std::string fault = fmt::format("{} nothing but trap in the {} code, and for every other target",
                                  one ? "does" : "do", in_words(targets));
  if (subject.code == "kernel-gap") {
    fault = fmt::format("{} absent from the {} code, and there for other targets",
                        one ? "is" : "are", in_words(targets));
  } else if (subject.code == "stub-kernel") {
    fault =
        fmt::format("{} in the {} code, and real for other targets",
                    one ? "is empty or only fails" : "are empty or only fail", in_words(targets));
  }
  Finding finding =
      make_finding(subject.code, library_.path,
                   fmt::format("{} {}.", counted(subject.kernels.size(), "kernel"), fault),
                   affected.gpus, catalog_);
  finding.families = families_of({subject.kernels.begin(), subject.kernels.end()});
  finding.targets = targets;
  finding.modules = affected.modules.size();
  finding.message += name_families(finding.families, kFamiliesInMessage);
  if (library_.vendor == Vendor::amd && subject.code == "kernel-gap")
    finding.users_see = R"("Cannot find Symbol" and an abort, when one of them is launched)";
  policy::mark(finding, subject.ruling);
  return finding;
}

std::vector<Finding> KernelCheck::findings() const {
  std::vector<Finding> findings;
  findings.reserve(found_.size());
  for (const auto& [subject, affected] : found_) findings.push_back(describe(subject, affected));
  return findings;
}

}  // namespace gpuship::check
