#include "findings/trials.h"

#include <algorithm>

#include "base/nested_path.h"
#include "base/text.h"
#include "findings/grouped_problems.h"
#include "policy/software.h"

namespace gpuship::findings {
namespace {

// Returns the names of what it adds: the kernels' families, or else the file.
std::vector<std::string> add_accepted_gaps(const compat::FileEvaluation& file,
                                           const policy::Acceptor& acceptor,
                                           const catalog::Catalog& catalog,
                                           compat::Machine& machine) {
  const std::vector<policy::Match> matches = match_problems(file, machine.gpu, acceptor, catalog);
  auto next = matches.begin();
  std::vector<std::string_view> kernels;
  bool any = false;
  for (const compat::Problem& problem : file.problems) {
    if (problem.parts.empty()) ++next;
    const bool is_gap = problem.is<compat::NoCode>() || (problem.is<compat::ModuleGap>() &&
                                                         problem.gap() != compat::Gap::deliberate);
    for (const compat::Part* part : problem.parts) {
      const policy::Match& match = *next++;
      if (!is_gap || match.entry == nullptr || match.over_limit) continue;
      machine.accepted.insert(part);
      any = true;
      if (problem.is<compat::ModuleGap>())
        std::ranges::copy(part->module->kernel_names, std::back_inserter(kernels));
    }
  }
  std::vector<std::string> names;
  for (KernelFamily& family : families_of(kernels)) names.push_back(std::move(family.name));
  if (any && names.empty()) names.emplace_back(base_name(file.library->path));
  return names;
}

void leave_out_accepted_gaps(Trial& trial, const compat::Input& input,
                             const policy::Acceptor& acceptor, const catalog::Catalog& catalog) {
  std::vector<std::string> names;
  for (const compat::FileEvaluation& file : trial.evaluation.files) {
    for (const std::string& name : add_accepted_gaps(file, acceptor, catalog, trial.machine))
      add_once(names, name);
  }
  if (names.empty()) return;
  trial.evaluation = compat::evaluate(input, trial.machine, catalog);
  compat::Judgement& whole = trial.evaluation.result.judgement;
  if (whole.verdict != compat::Verdict::none) whole.accepted = std::move(names);
}

}  // namespace

std::vector<Trial> run_trials(const compat::Input& input, const std::vector<Device>& gpus,
                              const Options& options, const policy::Acceptor& acceptor,
                              const catalog::Catalog& catalog) {
  std::vector<Trial> trials;
  for (const Device& gpu : gpus) {
    std::vector<compat::Software> named;
    for (const DriverVersion& driver : options.drivers) {
      if (gpu.vendor == Vendor::nvidia) named.push_back({driver, options.rocm});
    }
    if (named.empty()) named.push_back({.rocm = options.rocm});
    for (const compat::Software& software : named) {
      const compat::Machine machine{
          gpu, policy::software_for(gpu, software, options.settings, catalog), options.device_only};
      trials.push_back({machine,
                        policy::is_on_stated_software(gpu, software, options.settings, catalog),
                        compat::evaluate(input, machine, catalog)});
      if (!acceptor.is_empty()) leave_out_accepted_gaps(trials.back(), input, acceptor, catalog);
    }
  }
  return trials;
}

}  // namespace gpuship::findings
