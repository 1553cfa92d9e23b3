#include "commands/init/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "commands/console.h"
#include "commands/dependencies.h"
#include "commands/gate.h"
#include "commands/init/first_policy.h"
#include "commands/init/report.h"
#include "commands/inputs.h"
#include "commands/reporter.h"
#include "compat/generations.h"
#include "findings/gate.h"
#include "policy/write.h"

namespace gpuship::init {
namespace {

struct Flags {
  InputFlags input;
  std::vector<std::string> gpus;
  std::string path = "gpuship.toml";
  bool force = false;
};

void declare(FlagSet& set, Flags& flags) {
  add_inputs(set, flags.input);
  add_gpu_flag(set, flags.gpus, "GPUs (default: those that it runs on)");
  set.add("-o,--output", "FILE", &flags.path, "The file to write (default: gpuship.toml)");
  set.add("--force", &flags.force, "Replace a policy that is there");
  add_limit_flags(set, flags.input.limits);
}

Destination destination_of(const CommonFlags& common, const Flags& flags) {
  if (flags.path.empty() || policy::is_pyproject(flags.path) ||
      policy::is_pyproject(real_path(flags.path)))
    throw CommandError("init writes a file of its own, such as gpuship.toml");
  Destination destination =
      outputs_beside(common, {flags.input.inputs, flags.input.requirements}).file(flags.path);
  if (flags.force) return destination;
  const bool usual_place = flags.path == Flags().path;
  const std::optional<std::string> other = usual_place ? policy::find_policy(".") : std::nullopt;
  if (destination.is_taken() || other == "pyproject.toml")
    throw CommandError(
        "{} is there already; `check --accept` adds to it, and --force writes a new one",
        other.value_or(flags.path));
  return destination;
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  const std::vector<Device> named = named_gpus(flags.gpus, catalog);
  const Destination destination = destination_of(common, flags);
  ThreadPool pool(common.jobs);
  std::vector<Inventory> inventories =
      Inputs(flags.input).read({.read_symbols = true}, {named}, pool);
  if (complain_of_unreadable(inventories)) return kIncomplete;
  const std::vector<loader::Closure> closures =
      find_dependencies(inventories, {}, {}, catalog, pool);

  std::vector<findings::Report> reports;
  for (const Inventory& inventory : inventories) {
    findings::Options options{{named.empty() ? supported_gpus(inventory, catalog)
                                             : compat::as_they_apply(named, {&inventory})}};
    if (options.settings.gpus.empty())
      throw CommandError("no GPU is sure to run {}; name yours with --gpu", inventory.artifact);
    if (const auto platforms = platforms_of(inventory); platforms.size() == 1)
      options.platform = platforms.front();
    reports.push_back(findings::check(inventory, options, catalog));
  }
  std::string text = first_policy(inventories, reports);
  const auto policy = [&] { return policy::parse_policy(flags.path, text, catalog); };
  const bool by_platform = !policy().platforms.empty();
  const auto judge = [&](bool for_entries) {
    return findings::run_gate(inventories, closures, {.for_policy_entries = for_entries}, policy(),
                              catalog, pool);
  };
  // What is an error without a policy too is never accepted unasked.
  std::vector<policy::Findings> warnings;
  for (findings::Report& report : judge(true)) {
    std::erase_if(report.findings, [](const Finding& finding) {
      return finding.severity == Severity::error && !finding.by_stated_intent;
    });
    warnings.push_back({report.artifact, by_platform ? report.platform : "", report.findings});
  }
  for (const std::string& entry :
       policy::accept_entries(warnings, "Already so when this file was written", false))
    text += "\n" + entry;
  reports = judge(false);
  save(destination, text);

  Reporter(common).write(formats(), {reports, flags.path});
  return kClean;
}

}  // namespace

Command command() {
  return {"init", "Write a first policy, from a release that is good", declare, run};
}

}  // namespace gpuship::init
