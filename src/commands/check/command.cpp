#include "commands/check/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "commands/check/any.h"
#include "commands/check/report.h"
#include "commands/console.h"
#include "commands/dependencies.h"
#include "commands/gate.h"
#include "commands/inputs.h"
#include "commands/reporter.h"
#include "compat/catalog/software.h"
#include "findings/gate.h"
#include "output/check_report.h"
#include "policy/write.h"

namespace gpuship::check {
namespace {

struct Flags {
  InputFlags input;
  OutputFlags output;
  GateFlags gate;
  std::vector<std::string> drivers;
  std::optional<std::string> rocm;
  bool kernels = false;
  bool deps = false;
  std::vector<std::string> prefixes;
  SystemFlags system;
  std::optional<std::string> expect;
  std::optional<std::string> dialect;
  std::optional<std::string> max_size;
  std::optional<std::string> accept;
  bool as_gate = false;
  bool any = false;
};

void declare(FlagSet& set, Flags& flags) {
  add_inputs(set, flags.input);
  add_gate_flags(set, flags.gate);
  set.add("--driver", "LIST", &flags.drivers,
          "Judge against these NVIDIA drivers, as in 570.86.15 or 535,570");
  set.add("--rocm", "VERSION", &flags.rocm, "Judge against this ROCm, as in 6.3");
  set.add("--kernels", &flags.kernels, "Find kernels that are absent or stubs on a GPU");
  set.add("--deps", &flags.deps,
          "Also judge the libraries that it links or opens, and the exact pins\nof a package from "
          "an index");
  set.add("--prefix", "DIR", &flags.prefixes,
          "A folder or package that has such libraries; implies --deps");
  add_system_flags(set, flags.system);
  set.add("--expect", "LIST", &flags.expect,
          "The arch list that the build was given, as in \"8.0;9.0+PTX\"")
      .takes_any_text = true;
  set.add("--dialect", "NAME", &flags.dialect,
          "Of that list: torch, torch-build, vllm, cmake, nvcc, cupy, jax,\nhip or targets")
      .needs = "--expect";
  set.add("--max-size", "SIZE", &flags.max_size, "Fail above this size, as in 100MiB");
  set.add("--accept", "REASON", &flags.accept, "Add today's errors and warnings to the policy");
  set.add("--any", &flags.any, "The inputs are a set: each GPU must be served by at least one")
      .excludes = "--accept";
  set.add("--gate", &flags.as_gate,
          "Exit 2 if nothing is named to hold the input to, as --strict does");
  add_output_flags(set, flags.output, formats().offered());
  add_reading_flags(set, flags.input);
}

using Reports = std::vector<findings::Report>;

findings::Options options_from(const Flags& flags, const policy::Policy& policy,
                               const catalog::Catalog& catalog) {
  findings::Options options{.settings = {.gpus = named_gpus(flags.gate.gpus, catalog)},
                            .device_only = flags.gate.device_only || policy.device_only,
                            .kernels = flags.kernels || policy.kernels};
  options.drivers = catalog::parse_drivers(flags.drivers, catalog);
  if (flags.rocm) options.rocm = catalog::parse_rocm(*flags.rocm);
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

void accept_findings(const Reports& reports, const std::string& reason, policy::Policy& policy,
                     const catalog::Catalog& catalog) {
  if (std::ranges::any_of(all_findings(reports), leaves_job_undone)) {
    complain("nothing was accepted, since part of the input is unreadable");
    return;
  }
  if (policy.path.empty()) {
    std::vector<std::string> gpus;
    for (const compat::Result& result : reports.front().results) add_once(gpus, result.gpu.name);
    policy.path = "gpuship.toml";
    save(Destination(policy.path), policy::list_line("gpus", gpus));
  }
  std::vector<policy::Findings> inputs;
  for (const findings::Report& report : reports)
    inputs.push_back(
        {report.artifact, policy.platforms.empty() ? "" : report.platform, report.findings});
  const std::vector<std::string> entries =
      policy::accept_entries(inputs, reason, policy.in_tool_table);
  if (!entries.empty()) policy::append_entries(policy, entries, catalog);
  complain(fmt::format("added {} to {}", counted(entries.size(), "entry"), policy.path));
  policy = policy::load_policy(policy.path, catalog);
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  policy::Policy policy = policy_in_force(flags.gate, catalog);
  const Reporter reporter(
      common, flags.output,
      outputs_beside(common,
                     {flags.input.inputs, flags.input.requirements, flags.prefixes, {policy.path}}),
      formats().offered());
  const findings::Options options = options_from(flags, policy, catalog);

  ThreadPool pool(common.jobs);
  loader::Search search{
      .deps = flags.deps || policy.deps || !flags.prefixes.empty() || flags.system.library_path,
      .prefixes = flags.prefixes};
  apply_system_flags(flags.system, search.system);
  scan::Options scan_options{
      .limits = flags.input.limits, .find_opened_libraries = search.deps, .read_symbols = true};
  if (options.kernels || reporter.wants(kHtml)) scan::want_loadable_kernels(scan_options);
  const RemoteHints hints{
      .gpus = options.settings.gpus.empty() ? policy.settings.gpus : options.settings.gpus,
      .glibc = search.system.glibc,
      .follows_pins = (flags.deps || policy.deps) && flags.prefixes.empty()};
  InputFlags input = flags.input;
  if (flags.any) input.inputs = members_of_set(input.inputs);
  Inputs inputs(input);
  if (inputs.has_listing() && (search.deps || flags.system.glibc || flags.input.verify))
    throw CommandError("{} needs the files themselves, and not a saved listing",
                       flags.input.verify ? "--verify" : "following libraries");
  if (options.kernels && !inputs.listings_have_kernels())
    throw CommandError("checking kernels needs a listing that `list --kernels --json` saved");
  std::vector<Inventory> inventories = inputs.read(scan_options, hints, pool);
  scan_options.wants = nullptr;
  if (flags.input.verify) scan::want_all_images(scan_options);
  const std::vector<loader::Closure> closures =
      find_dependencies(inventories, search, scan_options, catalog, pool);
  if (flags.accept) {
    findings::Options for_entries = options;
    for_entries.for_policy_entries = true;
    accept_findings(findings::run_gate(inventories, closures, for_entries, policy, catalog, pool),
                    *flags.accept, policy, catalog);
  }
  Reports reports = findings::run_gate(inventories, closures, options, policy, catalog, pool);
  if (flags.any) keep_best_of_set(reports);

  reporter.write(formats(),
                 {reports, pointers_to(inventories), catalog, policy.path, flags.input.all});
  if (!reporter.is_seen()) complain_of_unreadable(inventories);
  const int code = gate_exit_code(all_findings(reports), flags.gate, policy);
  const auto unjudged = std::ranges::find(reports, false, &findings::Report::held_to_something);
  if (code != kClean || unjudged == reports.end() ||
      !(flags.as_gate || flags.gate.strict || policy.strict))
    return code;
  complain(
      fmt::format("nothing was judged, so {} cannot pass; name your GPUs with --gpu or in a "
                  "policy, which `gpuship init` writes",
                  unjudged->artifact));
  return kIncomplete;
}

}  // namespace

Command command() {
  return {"check", "Does it run on these GPUs, from which driver, and if not, why?", declare, run};
}

}  // namespace gpuship::check
