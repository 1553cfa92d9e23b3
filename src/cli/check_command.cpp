#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "catalog/software.h"
#include "check/gate.h"
#include "cli/console.h"
#include "cli/gate.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "policy/write.h"
#include "report/annotations.h"
#include "report/check_parts.h"
#include "report/html.h"
#include "report/json.h"
#include "report/markdown.h"
#include "report/sarif.h"

namespace gpuship::cli {
namespace {

using Reports = std::vector<check::ArtifactReport>;

check::Options options_from(const CheckFlags& flags, const policy::Policy& policy,
                            const catalog::Catalog& catalog) {
  check::Options options{.settings = {.gpus = named_gpus(flags.gate.gpus, catalog)},
                         .device_only = flags.gate.device_only || policy.device_only,
                         .kernels = flags.kernels || policy.kernels};
  if (flags.driver) options.software.driver = catalog::parse_driver(*flags.driver, catalog);
  if (flags.rocm) options.software.rocm = catalog::parse_rocm(*flags.rocm);
  if (flags.expect) {
    options.settings.expect = catalog::parse_arch_list(
        *flags.expect,
        flags.dialect ? std::optional(catalog::parse_dialect(*flags.dialect)) : std::nullopt);
  }
  if (flags.max_size) {
    options.settings.max_size = parse_size(*flags.max_size);
    if (!options.settings.max_size)
      throw CommandError("--max-size {}", why_no_size(*flags.max_size));
  }
  for (const std::string& prefix : flags.prefixes) {
    if (!is_folder(prefix) && !is_file(prefix))
      throw CommandError("--prefix {}: nothing is there", prefix);
  }
  if (flags.accept && trim(*flags.accept).empty()) throw CommandError("--accept needs a reason");
  // As in `--accept $UNSET dist/*.whl`, which would leave the first wheel unchecked.
  if (flags.accept && is_file(*flags.accept) && scan::makes_use_of(*flags.accept))
    throw CommandError("--accept needs a reason, and {} is an input", *flags.accept);
  if (flags.accept && policy.path.empty() && (flags.gate.no_policy || flags.gate.gpus.empty()))
    throw CommandError("--accept needs a policy to add to; `gpuship init INPUT` writes one");
  return options;
}

// Adds the code of the libraries that were found to the inventories.
std::vector<deps::Closure> find_dependencies(std::vector<Inventory>& inventories,
                                             const CheckFlags& flags, scan::Options options,
                                             ThreadPool& pool) {
  std::vector<deps::Closure> closures;
  if (!options.find_opened_libraries) {
    std::ranges::transform(inventories, std::back_inserter(closures), deps::look_inside);
    return closures;
  }
  if (!flags.input.verify) options.wants = nullptr;
  options.names = inventories.front().names;
  closures = deps::follow({flags.prefixes, &inventories, [&](const std::string& path) {
                             return std::move(scan_with_progress({path}, options, pool).front());
                           }});
  for (std::size_t index = 0; index < closures.size(); ++index) {
    std::ranges::move(closures[index].binaries, std::back_inserter(inventories[index].binaries));
    std::ranges::move(closures[index].remarks, std::back_inserter(inventories[index].remarks));
  }
  return closures;
}

void accept_findings(const Reports& reports, const std::string& reason, policy::Policy& policy,
                     const catalog::Catalog& catalog) {
  if (std::ranges::any_of(report::all_findings(reports), leaves_job_undone)) {
    complain("nothing was accepted, since part of the input is unreadable");
    return;
  }
  if (policy.path.empty()) {
    std::vector<std::string> gpus;
    for (const check::Result& result : reports.front().results) gpus.push_back(result.gpu.name);
    policy.path = "gpuship.toml";
    save(Destination(policy.path), policy::list_line("gpus", gpus));
  }
  std::vector<policy::Findings> inputs;
  for (const check::ArtifactReport& report : reports)
    inputs.push_back(
        {report.artifact, policy.platforms.empty() ? "" : report.platform, report.findings});
  const std::vector<std::string> entries =
      policy::accept_entries(inputs, reason, policy.in_tool_table);
  if (!entries.empty()) policy::append_entries(policy, entries, catalog);
  complain(fmt::format("added {} to {}", counted(entries.size(), "entry"), policy.path));
  policy = policy::load_policy(policy.path, catalog);
}

}  // namespace

int run_check(const CommonFlags& common, const CheckFlags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  policy::Policy policy = policy_in_force(flags.gate, catalog);
  const Output output(
      common, flags.output,
      outputs_beside(common, {flags.input.inputs, flags.prefixes, {policy.path}}),
      {Format::text, Format::json, Format::markdown, Format::github, Format::sarif, Format::html});
  const check::Options options = options_from(flags, policy, catalog);

  ThreadPool pool(common.jobs);
  scan::Options scan_options{
      .limits = flags.input.limits,
      .find_opened_libraries = flags.deps || policy.deps || !flags.prefixes.empty()};
  if (options.kernels || output.wants(Format::html))
    scan_options.wants = scan::shows_loadable_kernels;
  if (flags.input.verify) scan_options.wants = [](const Module&, const Image&) { return true; };
  Inputs inputs(flags.input);
  if (inputs.has_listing() && (scan_options.find_opened_libraries || flags.input.verify))
    throw CommandError("{} needs the files themselves, and not a saved listing",
                       flags.input.verify ? "--verify" : "following libraries");
  if (options.kernels && !inputs.listings_have_kernels())
    throw CommandError("checking kernels needs a listing that `list --kernels --json` saved");
  std::vector<Inventory> inventories = inputs.read(scan_options, pool);
  const std::vector<deps::Closure> closures =
      find_dependencies(inventories, flags, scan_options, pool);
  Reports reports = check::run_gate(inventories, closures, options, policy, catalog, pool);
  if (flags.accept) {
    accept_findings(reports, *flags.accept, policy, catalog);
    reports = check::run_gate(inventories, closures, options, policy, catalog, pool);
  }

  const report::CheckView view{flags.input.all, policy.path};
  const std::vector<Finding> findings = report::all_findings(reports);
  output.write([&](report::Page& page) { report::write_check_text(reports, view, page); },
               [&](Format format) {
                 if (format == Format::json) return report::check_json(reports, policy.path);
                 if (format == Format::markdown) return report::check_markdown(reports, view);
                 if (format == Format::html)
                   return report::check_html(reports, size::attribute(pointers_to(inventories)),
                                             view);
                 if (format == Format::github) return report::annotations(findings);
                 return report::sarif(findings, catalog, GPUSHIP_VERSION);
               });
  if (!output.is_seen()) complain_of_unreadable(inventories);
  const int code = gate_exit_code(findings, flags.gate, policy);
  const auto unjudged =
      std::ranges::find(reports, false, &check::ArtifactReport::held_to_something);
  if (code != kClean || unjudged == reports.end() ||
      !(flags.as_gate || flags.gate.strict || policy.strict))
    return code;
  complain(
      fmt::format("nothing was judged, so {} cannot pass; name your GPUs with --gpu or in a "
                  "policy, which `gpuship init` writes",
                  unjudged->artifact));
  return kIncomplete;
}

}  // namespace gpuship::cli
