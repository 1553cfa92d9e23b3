#include "commands/plan/measure.h"

#include <algorithm>

#include "base/error.h"
#include "compat/nvlink/predict.h"
#include "findings/check.h"

namespace gpuship::plan {
namespace {

bool has_error(const findings::Report& report, const Device& gpu) {
  return std::ranges::any_of(report.findings, [&](const Finding& finding) {
    return finding.severity == Severity::error && std::ranges::count(finding.gpus, gpu.name) > 0;
  });
}

void judge_link(const nvlink::Job& job, std::optional<Version> nvlink,
                const catalog::Catalog& catalog, Support& support) {
  support.device_link = true;
  nvlink::Options options{.nvlink = nvlink};
  for (const catalog::Capability& row : catalog.capabilities) {
    // A GPU that this toolkit has no target for gets the code of an earlier one.
    if (!nvlink || row.built_by(*nvlink)) options.targets.push_back({row.sm});
  }
  nvlink::Predictor predictor(job, options, catalog);
  for (const Target& target : predictor.targets()) {
    const std::string gpu = capability_text(target.sm);
    const nvlink::Verdict verdict = predictor.predict(target).verdict;
    if (verdict == nvlink::Verdict::links) continue;
    if (verdict == nvlink::Verdict::fails) support.unknown_gpus.erase(gpu);
    if (support.gpus.erase(gpu) > 0 && verdict == nvlink::Verdict::unknown)
      support.unknown_gpus.insert(gpu);
  }
}

}  // namespace

Support measure_support(const std::vector<Inventory>& inventories,
                        const nvlink::Collector& collector, std::optional<Version> nvlink,
                        const catalog::Catalog& catalog) {
  const Inventory& inventory = inventories.front();
  const findings::Report report = findings::check(
      inventory, {.settings = {.gpus = catalog.every_architecture()}, .device_only = true},
      catalog);
  for (const Finding& finding : report.findings) {
    if (leaves_job_undone(finding) || finding.code == FindingCode::no_gpu_code)
      throw CommandError("{}: {}", finding.path, finding.message);
  }
  Support support{inventory.artifact, platforms_of(inventory)};
  for (const compat::FileSummary& file : report.files)
    support.cuda = std::max(support.cuda, file.toolkit.value_or(Version()).major);
  for (const auto& [gpu, judgement, files, packages, driver] : report.results) {
    // With machine code for the GPU, a gap may be a feature that only others get.
    const bool is_for_others =
        judgement.verdict == compat::Verdict::partial && judgement.modules.native == 0;
    if (judgement.verdict == compat::Verdict::none || is_for_others || has_error(report, gpu))
      continue;
    (judgement.verdict == compat::Verdict::unknown ? support.unknown_gpus : support.gpus)
        .insert(gpu.architecture());
  }
  for (const nvlink::Job& job : collector.jobs(inventories)) {
    if (std::ranges::any_of(job.units, &nvlink::Unit::in_archive))
      judge_link(job, nvlink, catalog, support);
  }
  return support;
}

}  // namespace gpuship::plan
