#include "commands/diff/diff.h"

#include <algorithm>
#include <map>

#include <array>
#include "base/nested_path.h"
#include "commands/diff/regressions.h"
#include "compat/evaluate.h"
#include "compat/generations.h"
#include "findings/make.h"
#include "model/stable_path.h"

namespace gpuship::diff {
namespace {

using compat::Verdict;

struct Sizes {
  std::map<std::tuple<ImageKind, std::size_t, Target>, SizeChange> targets;
  std::map<std::string, SizeChange> files;
  SizeChange gpu_code{"GPU code"};

  void add(const Inventory& inventory, std::uint64_t SizeChange::* side, bool by_name) {
    for (const Binary& binary : inventory.binaries) {
      const std::string& path = file_of(binary);
      SizeChange& file = files[by_name ? stable_path(inventory.artifact, path) : ""];
      file.name = NestedPath(path).inside(inventory.artifact);
      file.*side += binary.bytes;
      for (const Module& module : binary.modules) {
        for (const Image& image : module.images) {
          SizeChange& target = targets[{image.kind, image.target.chip.size(), image.target}];
          target.name = target_name(image);
          target.*side += image.stored_bytes;
          gpu_code.*side += image.stored_bytes;
        }
      }
    }
  }
};

void compare_sizes(const Inventory& before, const Inventory& after, Report& report) {
  // Two single files are the same file, whatever they are called.
  const bool by_name = before.binaries.size() != 1 || after.binaries.size() != 1;
  Sizes sizes;
  sizes.add(before, &SizeChange::before, by_name);
  sizes.add(after, &SizeChange::after, by_name);
  for (const auto& [key, change] : sizes.targets) report.targets.push_back(change);
  for (const auto& [key, change] : sizes.files) report.files.push_back(change);
  report.gpu_code = sizes.gpu_code;
  report.installed = {"installed", installed_bytes(before), installed_bytes(after)};
  if (before.download_bytes && after.download_bytes)
    report.download = {"download", *before.download_bytes, *after.download_bytes};
}

NameChanges compare_links(const Inventory& before, const Inventory& after) {
  const auto links_of = [](const Inventory& inventory) {
    std::set<std::string> names;
    for (const Binary& binary : inventory.binaries)
      names.insert(binary.needed.begin(), binary.needed.end());
    return names;
  };
  const std::set<std::string> was = links_of(before);
  const std::set<std::string> is = links_of(after);
  NameChanges changes;
  std::ranges::set_difference(is, was, std::back_inserter(changes.added));
  std::ranges::set_difference(was, is, std::back_inserter(changes.removed));
  return changes;
}

}  // namespace

Change change_of(const GpuChange& change) {
  const auto& [gpu, before, after, regressed] = change;
  if (regressed) return after.verdict == Verdict::none ? Change::lost : Change::worse;
  if (before.verdict != after.verdict) {
    if (before.verdict == Verdict::unknown || after.verdict == Verdict::unknown)
      return Change::none;
    if (after.verdict == Verdict::none) return Change::lost;
    if (before.verdict == Verdict::none) return Change::gained;
    return after.verdict > before.verdict ? Change::worse : Change::better;
  }
  if (!before.minimum || !after.minimum || before.minimum->release == after.minimum->release)
    return Change::none;
  return after.minimum->is_above(*before.minimum) ? Change::worse : Change::better;
}

std::string_view name_of(Change change) {
  constexpr std::array kNames = {"", "lost", "gained", "worse", "better"};
  return kNames.at(static_cast<std::size_t>(change));
}

Report compare(const Inventory& before, const Inventory& after, const findings::Options& options,
               const policy::Policy& policy, const catalog::Catalog& catalog) {
  std::vector<Device> gpus = compat::as_they_apply(options.settings.gpus, {&before, &after});
  if (gpus.empty()) gpus = compat::every_generation({&before, &after}, catalog);
  const compat::Verdicts was = compat::verdicts(before, gpus, options.device_only, catalog);
  const compat::Verdicts is = compat::verdicts(after, gpus, options.device_only, catalog);
  Report report{before.artifact, after.artifact};
  compare_sizes(before, after, report);
  report.links = compare_links(before, after);
  std::optional<KernelComparison> kernels;
  if (options.kernels) kernels.emplace(before, after, catalog);

  const policy::Acceptor acceptor(policy, options.platform);
  Regressions regressions(was, is, options.settings, acceptor, catalog);
  std::set<std::string_view> stubbed;
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    const compat::Result& now = is.results[index];
    report.gpus.push_back({now.gpu, was.results[index].judgement, now.judgement});
    regressions.add_verdicts(was.results[index], now);
    regressions.add_minimum(was.results[index], now);
    regressions.add_image_demand(was.results[index], now);
    regressions.add_if_unknown(was.results[index], now, !options.settings.gpus.empty());
    if (!kernels || now.judgement.verdict >= Verdict::none) continue;
    const Losses losses = kernels->losses_on(now.gpu);
    regressions.add_kernels(now.gpu, losses.absent, KernelLoss::absent);
    regressions.add_kernels(now.gpu, losses.stubbed, KernelLoss::stubbed);
    stubbed.insert(losses.stubbed.begin(), losses.stubbed.end());
  }
  if (kernels) {
    report.kernels = kernels->changes();
    report.kernels->stubbed.assign(stubbed.begin(), stubbed.end());
  }
  for (const Inventory* side : {&before, &after})
    findings::add_unreadable(*side, catalog, report.findings);
  for (GpuChange& change : report.gpus) {
    change.regressed = std::ranges::any_of(regressions.findings, [&](const Finding& finding) {
      return finding.severity == Severity::error &&
             std::ranges::count(finding.gpus, change.gpu.name) > 0;
    });
  }
  report.compared_code = has_judged_code(was) || has_judged_code(is);
  std::ranges::move(regressions.findings, std::back_inserter(report.findings));
  report.accepted = policy::settle(report.findings, policy, std::nullopt);
  report.checked_before = was;
  report.checked_after = is;
  return report;
}

}  // namespace gpuship::diff
