#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "check/audience.h"
#include "check/first_policy.h"
#include "check/gate.h"
#include "cli/console.h"
#include "cli/gate.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "policy/write.h"
#include "report/check_parts.h"
#include "report/json.h"

namespace gpuship::cli {
namespace {

Destination destination_of(const CommonFlags& common, const InitFlags& flags) {
  if (flags.path.empty() || policy::is_pyproject(flags.path) ||
      policy::is_pyproject(real_path(flags.path)))
    throw CommandError("init writes a file of its own, such as gpuship.toml");
  Destination destination = outputs_beside(common, {flags.input.inputs}).file(flags.path);
  if (flags.force) return destination;
  const bool usual_place = flags.path == InitFlags().path;
  const std::optional<std::string> other = usual_place ? policy::find_policy(".") : std::nullopt;
  if (destination.is_taken() || other == "pyproject.toml")
    throw CommandError(
        "{} is there already; `check --accept` adds to it, and --force writes a new one",
        other.value_or(flags.path));
  return destination;
}

}  // namespace

int run_init(const CommonFlags& common, const InitFlags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  const std::vector<Device> named = named_gpus(flags.gpus, catalog);
  const Destination destination = destination_of(common, flags);
  ThreadPool pool(common.jobs);
  const std::vector<Inventory> inventories = Inputs(flags.input).read({}, pool);
  if (complain_of_unreadable(inventories)) return kIncomplete;

  std::vector<check::ArtifactReport> reports;
  for (const Inventory& inventory : inventories) {
    check::Options options{{named.empty() ? check::supported_gpus(inventory, catalog)
                                          : check::as_they_apply(named, {&inventory})}};
    if (options.settings.gpus.empty())
      throw CommandError("no GPU is sure to run {}; name yours with --gpu", inventory.artifact);
    if (const auto platforms = check::platforms_of(inventory); platforms.size() == 1)
      options.platform = platforms.front();
    reports.push_back(check::check(inventory, options, catalog));
  }
  std::string text = check::first_policy(inventories, reports);
  const auto judge = [&] {
    return check::run_gate(inventories, std::vector<deps::Closure>(inventories.size()), {},
                           policy::parse_policy(flags.path, text, catalog), catalog, pool);
  };
  // Errors are never accepted unasked.
  std::vector<policy::Findings> warnings;
  for (check::ArtifactReport& report : judge()) {
    std::erase_if(report.findings,
                  [](const Finding& finding) { return finding.severity == Severity::error; });
    warnings.push_back(
        {report.artifact, contains(text, "[platform.") ? report.platform : "", report.findings});
  }
  for (const std::string& entry :
       policy::accept_entries(warnings, "Already so when this file was written", false))
    text += "\n" + entry;
  reports = judge();
  save(destination, text);

  if (common.json) {
    write_output(report::check_json(reports, flags.path));
    return kClean;
  }
  const std::vector<Finding> findings = report::all_findings(reports);
  report::Page page(false);
  for (const check::ArtifactReport& report : reports) {
    std::vector<std::string> gpus;
    gpus.reserve(report.results.size());
    for (const check::Result& result : report.results) gpus.push_back(result.gpu.name);
    page.paragraph({report::title_of(report) + ": "}, join(gpus, ", "), 2);
  }
  page.paragraph(
      {},
      fmt::format("Wrote {}. Today's check gives {}.", flags.path,
                  report::tally(findings, report::all_accepted(reports).size(), "that file")),
      0);
  if (std::ranges::count(findings, Severity::error, &Finding::severity) > 0)
    page.line("`gpuship check INPUT` shows the errors, and `--accept REASON` accepts them.");
  write_output(page.take());
  return kClean;
}

}  // namespace gpuship::cli
