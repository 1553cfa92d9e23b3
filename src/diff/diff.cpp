#include "diff/diff.h"

#include <algorithm>
#include <map>

#include "check/audience.h"
#include "check/findings.h"
#include "diff/regressions.h"
#include "model/stable_path.h"

namespace gpuship::diff {
namespace {

using check::Verdict;

struct Sizes {
  std::map<std::tuple<ImageKind, std::size_t, Target>, SizeChange> targets;
  std::map<std::string, SizeChange> files;
  SizeChange gpu_code{"GPU code"};

  void add(const Inventory& inventory, std::uint64_t SizeChange::* side, bool by_name) {
    for (const Binary& binary : inventory.binaries) {
      const std::string& path = binary.archive.empty() ? binary.path : binary.archive;
      SizeChange& file = files[by_name ? stable_path(inventory.artifact, path) : ""];
      file.name = inside(inventory.artifact, path);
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

std::string_view change_of(const GpuChange& change) {
  const auto& [gpu, before, after, regressed] = change;
  if (regressed) return after.verdict == Verdict::none ? "lost" : "worse";
  if (before.verdict != after.verdict) {
    if (before.verdict == Verdict::unknown || after.verdict == Verdict::unknown) return "";
    if (after.verdict == Verdict::none) return "lost";
    if (before.verdict == Verdict::none) return "gained";
    return after.verdict > before.verdict ? "worse" : "better";
  }
  if (!before.floor || !after.floor ||
      check::software_text(before, gpu) == check::software_text(after, gpu))
    return "";
  return after.floor->release > before.floor->release ? "worse" : "better";
}

Report compare(const Inventory& before, const Inventory& after, const check::Options& options,
               const policy::Policy& policy, const catalog::Catalog& catalog) {
  check::Options judging{
      {check::as_they_apply(options.settings.gpus, {&before, &after})}, {}, options.device_only};
  if (judging.settings.gpus.empty())
    judging.settings.gpus = check::every_generation({&before, &after}, catalog);
  const check::ArtifactReport was = check::verdicts(before, judging, catalog);
  const check::ArtifactReport is = check::verdicts(after, judging, catalog);
  Report report{before.artifact, after.artifact};
  compare_sizes(before, after, report);
  report.links = compare_links(before, after);
  std::optional<KernelComparison> kernels;
  if (options.kernels) kernels.emplace(before, after, catalog);

  const policy::Acceptor acceptor(policy, options.platform);
  Regressions regressions(was, is, options.settings, acceptor, catalog);
  std::set<std::string_view> stubbed;
  for (std::size_t index = 0; index < judging.settings.gpus.size(); ++index) {
    const check::Result& now = is.results[index];
    report.gpus.push_back({now.gpu, was.results[index].judgement, now.judgement});
    regressions.add_verdicts(was.results[index], now);
    regressions.add_floor(was.results[index], now);
    regressions.add_image_demand(was.results[index], now);
    regressions.add_if_unknown(was.results[index], now, !options.settings.gpus.empty());
    if (!kernels || now.judgement.verdict >= Verdict::none) continue;
    const Losses losses = kernels->losses_on(now.gpu);
    regressions.add_kernels(now.gpu, losses.absent, "can no longer load");
    regressions.add_kernels(now.gpu, losses.stubbed, "turned into a stub");
    stubbed.insert(losses.stubbed.begin(), losses.stubbed.end());
  }
  if (kernels) {
    report.kernels = kernels->changes();
    report.kernels->stubbed.assign(stubbed.begin(), stubbed.end());
  }
  for (const Inventory* side : {&before, &after})
    check::add_unreadable(*side, catalog, report.findings);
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
