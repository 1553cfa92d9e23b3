#include "findings/on_gpus.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "compat/vendor.h"
#include "findings/container_image.h"
#include "findings/grouped_problems.h"
#include "findings/kernel_data.h"
#include "findings/packaging.h"
#include "findings/reasons.h"
#include "findings/vendor.h"

namespace gpuship::findings {
namespace {

using compat::TooOld;
using compat::Verdict;
using Group = GroupedProblems::Group;

// In the order in which they first came.
template <typename Key>
class GpusBy {
 public:
  void add(const Key& key, const Device& gpu) {
    auto same = std::ranges::find(entries_, key, &Entry::first);
    if (same == entries_.end()) same = entries_.insert(same, {key, {}});
    same->second.push_back(&gpu);
  }
  const auto& entries() const { return entries_; }

 private:
  using Entry = std::pair<Key, Devices>;

  std::vector<Entry> entries_;
};

bool explains_unknown(const compat::FileEvaluation& file) {
  return file.judgement.verdict == Verdict::unknown &&
         std::ranges::any_of(file.problems, [](const compat::Problem& problem) {
           return problem.doubtful || problem.is<compat::Disputed>() ||
                  problem.is<compat::NotUnderstood>();
         });
}

class TrialWriter {
 public:
  TrialWriter(const compat::Input& input, const std::vector<Trial>& trials,
              const std::vector<Device>& gpus, const policy::Acceptor& acceptor,
              const catalog::Catalog& catalog)
      : input_(input),
        artifact_(input.inventory().artifact),
        trials_(trials),
        gpus_(gpus),
        acceptor_(acceptor),
        catalog_(catalog),
        problems_(acceptor, catalog) {
    for (const Trial& trial : trials) {
      for (const compat::PackageEvaluation& package : trial.evaluation.packages)
        add_package(package, trial);
    }
  }

  std::vector<Finding> take() { return std::move(findings_); }

  void add_other_cpus() {
    std::map<compat::OtherCpu, std::pair<std::set<std::string>, Devices>> affected;
    for (const Trial& trial : trials_) {
      for (const compat::FileEvaluation& file : trial.evaluation.files) {
        const auto* cpu = std::get_if<compat::OtherCpu>(&file.judgement.cause);
        if (cpu == nullptr) continue;
        auto& [paths, gpus] = affected[*cpu];
        paths.insert(file.library->path);
        if (gpus.empty() || gpus.back() != &trial.machine.gpu) gpus.push_back(&trial.machine.gpu);
      }
    }
    for (const auto& [cpu, where] : affected) {
      const auto& [paths, gpus] = where;
      Finding finding = make_finding(
          FindingCode::host_mismatch, paths.size() == 1 ? *paths.begin() : artifact_,
          fmt::format("The host CPU is {}, and {} built for {}.", cpu.of_gpu,
                      paths.size() == 1 ? "this file is" : counted(paths.size(), "file") + " are",
                      cpu.of_file),
          gpus, catalog_);
      finding.fix = fmt::format(
          "Build for {}, or pass --device-only to judge the device code alone.", cpu.of_gpu);
      add(finding);
    }
  }

  // By package and file, then in the order of the GPUs as they were asked for.
  void add_problems(bool by_file) {
    std::vector<const Group*> groups = problems_.groups();
    std::ranges::stable_sort(groups, {}, [&](const Group* group) {
      return std::tuple(ranks_.at(group->library->package), group->library, group->gpus.front());
    });
    if (by_file) {
      for (const Group* group : groups) add(*group);
      return;
    }
    for (const GroupedProblems::Groups& cause : GroupedProblems::by_cause(groups))
      findings_.push_back(problems_.describe(cause, input_.intent_is_stated()));
  }

  void add_missing_data() {
    std::map<compat::MissingData, Devices> affected;
    for (const Trial& trial : trials_) {
      for (const compat::MissingData& missing : trial.evaluation.missing_data)
        affected[missing].push_back(&trial.machine.gpu);
    }
    for (const auto& [missing, gpus] : affected) add(describe_missing(missing, gpus, catalog_));
  }

  void add_faults_of_gpus() {
    Devices foreign;
    for (const Trial& trial : trials_) {
      const Device& gpu = trial.machine.gpu;
      if (input_.is_only_for_others(gpu.vendor)) foreign.push_back(&gpu);
      add_if_dropped(trial.machine);
      if (!gpu.false_libcuda.empty()) add(describe_false_libcuda(gpu, catalog_));
      if (compat::gpu_requirement(gpu).exact) continue;
      add(make_finding(
          FindingCode::unknown_gpu, artifact_,
          fmt::format("{} is in no table, and was judged by the general rules.", gpu.name), {&gpu},
          catalog_));
    }
    if (foreign.empty()) return;
    Finding finding = make_finding(
        FindingCode::no_code, artifact_,
        fmt::format("All its GPU code is for {}.", words_of(*input_.vendors().begin()).name()),
        foreign, catalog_);
    finding.users_see = "no GPU is found, or a library of the other vendor is missing";
    finding.fix =
        fmt::format("Ship a {} build for these GPUs.", words_of(foreign.front()->vendor).toolkit());
    add(finding);
  }

  void add_image_problems() {
    GpusBy<compat::ImageProblem> affected;
    for (const Trial& trial : trials_) {
      for (const compat::ImageProblem& problem : trial.evaluation.image_problems)
        affected.add(problem, trial.machine.gpu);
    }
    for (const auto& [problem, gpus] : affected.entries())
      add(describe_image_problem(problem, gpus, catalog_));
  }

  // An `unknown` must never pass in silence.
  void add_unexplained_unknowns() {
    GpusBy<compat::Cause> affected;
    for (const auto& [machine, stated, evaluation] : trials_) {
      if (evaluation.of_code.verdict == Verdict::unknown && input_.is_whole() &&
          !std::holds_alternative<compat::LoadFailure>(evaluation.of_code.cause) &&
          std::ranges::none_of(evaluation.files, explains_unknown))
        affected.add(evaluation.of_code.cause, machine.gpu);
    }
    for (const auto& [cause, gpus] : affected.entries()) {
      add(make_finding(FindingCode::no_verdict, artifact_,
                       fmt::format("Whether it runs cannot be told: {}.", describe(cause)), gpus,
                       catalog_));
    }
  }

  void add_survey(Vendor vendor) {
    std::vector<const Trial*> failed;
    for (const Trial& trial : trials_) {
      if (trial.machine.gpu.vendor == vendor && trial.on_stated_software) failed.push_back(&trial);
    }
    if (std::ranges::any_of(failed, [](const Trial* trial) {
          return trial->evaluation.result.judgement.verdict != Verdict::none;
        }))
      failed.clear();
    add_too_old(vendor, failed);
    for (const Trial* trial : failed) {
      if (trial->evaluation.result.judgement.modules.loading() > 0) add_if_dropped(trial->machine);
    }
    if (!failed.empty() && vendor == Vendor::nvidia) add_image_problems();
  }

 private:
  void add_package(const compat::PackageEvaluation& package, const Trial& trial) {
    using Weight = compat::FileEvaluation::Weight;
    ranks_.try_emplace(package.own->package, package.own);
    // What it follows is the cause, and has the finding.
    if (is_installed(package.follows)) return;
    for (const compat::FileEvaluation& file : trial.evaluation.files) {
      if (file.library->package != package.own->package || file.weight == Weight::passed_over)
        continue;
      Stakes stakes = stakes_of(file, input_);
      // Where nothing runs, a part that fails for the same cause is not merely optional.
      const bool waits = package.judgement.minimum.has_value();
      if (package.has_say && package.judgement.verdict == Verdict::none &&
          waits == file.judgement.minimum.has_value())
        stakes = {.built_by_reader = stakes.built_by_reader};
      problems_.add(file, stakes, trial.machine.gpu);
    }
  }

  // The least that would help says it all.
  void add_too_old(Vendor vendor, const std::vector<const Trial*>& failed) {
    const auto has_failed = [&](const Device* gpu) {
      return std::ranges::any_of(failed,
                                 [&](const Trial* trial) { return &trial->machine.gpu == gpu; });
    };
    const Group* least = nullptr;
    for (const Group* group : problems_.groups()) {
      const auto* old = std::get_if<TooOld>(&group->problem.what);
      if (old == nullptr || group->library->vendor != vendor) continue;
      if (old->what == TooOld::What::linked_runtime) add(*group);
      if (old->what == TooOld::What::named_software &&
          std::ranges::any_of(group->gpus, has_failed) &&
          (least == nullptr || old->needed < std::get<TooOld>(least->problem.what).needed))
        least = group;
    }
    if (least != nullptr) add(*least);
  }

  void add_if_dropped(const compat::Machine& machine) {
    const Device& gpu = machine.gpu;
    if (input_.libraries().empty() ||
        !compat::rules_of(gpu.vendor).has_dropped(machine.software, gpu))
      return;
    add(make_finding(FindingCode::driver_too_new, artifact_,
                     fmt::format("{} is the last that supports this GPU.",
                                 words_of(gpu.vendor).last_release_for(gpu)),
                     {&gpu}, catalog_));
  }

  void add(const Finding& finding) {
    std::ranges::move(acceptor_.split(finding, gpus_), std::back_inserter(findings_));
  }

  void add(const Group& group) {
    findings_.push_back(problems_.describe({&group}, input_.intent_is_stated()));
  }

  const compat::Input& input_;
  const std::string& artifact_;
  const std::vector<Trial>& trials_;
  const std::vector<Device>& gpus_;
  const policy::Acceptor& acceptor_;
  const catalog::Catalog& catalog_;
  GroupedProblems problems_;
  std::map<const Package*, const compat::GpuPackage*> ranks_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> describe_trials(const compat::Input& input, const std::vector<Trial>& trials,
                                     const std::vector<Device>& gpus,
                                     const policy::Acceptor& acceptor, bool by_file,
                                     const catalog::Catalog& catalog) {
  TrialWriter writer(input, trials, gpus, acceptor, catalog);
  writer.add_other_cpus();
  writer.add_problems(by_file);
  writer.add_missing_data();
  writer.add_faults_of_gpus();
  writer.add_image_problems();
  writer.add_unexplained_unknowns();
  return writer.take();
}

std::vector<Finding> describe_survey(const compat::Input& input, const std::vector<Trial>& trials,
                                     const std::vector<Device>& gpus,
                                     const policy::Acceptor& acceptor,
                                     const catalog::Catalog& catalog) {
  TrialWriter writer(input, trials, gpus, acceptor, catalog);
  for (const Vendor vendor : input.vendors()) writer.add_survey(vendor);
  return writer.take();
}

}  // namespace gpuship::findings
