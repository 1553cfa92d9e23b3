#include "commands/doctor/command.h"

#include "base/error.h"
#include "commands/console.h"
#include "commands/dependencies.h"
#include "commands/doctor/report.h"
#include "commands/gate.h"
#include "commands/system.h"
#include "compat/catalog/software.h"
#include "findings/gate.h"

namespace gpuship::doctor {
namespace {

struct Flags {
  std::optional<std::string> environment;
  std::vector<std::string> gpus;
  std::optional<std::string> driver;
  std::optional<std::string> rocm;
  SystemFlags system;
  OutputFlags output;
  Limits limits;
  bool strict = false;
  bool all = false;
  bool find = false;
  std::uint64_t most_bytes = kUsualAllowance;
  RemoteFlags remote;
};

void declare(FlagSet& set, Flags& flags) {
  set.add_operand("ENV", &flags.environment,
                  "A virtual or conda environment, a python, a folder of packages or a\n"
                  "container image (default: the active environment)");
  add_gpu_flag(set, flags.gpus, "GPUs, as in t4,\"RTX 4090\" (default: this machine's)");
  set.add("--driver", "VERSION", &flags.driver, "The NVIDIA driver (default: this machine's)");
  set.add("--rocm", "VERSION", &flags.rocm, "The ROCm release (default: this machine's)");
  add_system_flags(set, flags.system);
  add_strict_flag(set, flags.strict);
  set.add("--all", &flags.all, "Show every package and every finding");
  set.add("--find", &flags.find,
          "Ask the indexes which releases fit, and name those in the commands");
  add_allowance_flag(set, flags.most_bytes);
  add_output_flags(set, flags.output, formats().offered());
  add_index_flags(set, flags.remote);
  add_limit_flags(set, flags.limits);
}

// Whether it loads can be told without a GPU, and is worth telling.
findings::Options options_from(const Flags& flags, const catalog::Catalog& catalog,
                               std::string& why_no_gpu) {
  findings::Options options;
  if (flags.driver) options.drivers = catalog::parse_drivers({*flags.driver}, catalog);
  if (flags.rocm) options.rocm = catalog::parse_rocm(*flags.rocm);
  try {
    options.settings.gpus =
        named_gpus(flags.gpus.empty() ? std::vector<std::string>{"local"} : flags.gpus, catalog);
  } catch (const CommandError& error) {
    if (!flags.gpus.empty()) throw;
    why_no_gpu = error.what();
  }
  return options;
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  const Environment environment = find_environment(flags.environment);
  const Reporter reporter(common, flags.output, outputs_beside(common, {environment.paths}),
                          formats().offered());
  std::string why_no_gpu;
  const findings::Options options = options_from(flags, catalog, why_no_gpu);
  loader::Search search{.system = this_system(environment)};
  apply_system_flags(flags.system, search.system);

  ThreadPool pool(common.jobs);
  const scan::Options scan_options =
      options_for_verdicts(flags.limits, options.settings.gpus, catalog);
  std::vector<Inventory> inventories;
  const Inventory& inventory =
      inventories.emplace_back(scan_environment(environment, scan_options, pool));
  // A container gets its variables from its image, and not from this shell.
  if (!inventory.systems.empty() && !flags.system.library_path) search.system.library_path.clear();
  const std::vector<loader::Closure> closures =
      find_dependencies(inventories, search, scan_options, catalog, pool);
  const findings::Report report =
      std::move(findings::run_gate(inventories, closures, options, {}, catalog, pool).front());

  FoundReleases found;
  if (flags.find) {
    with_progress([&](Progress& progress) {
      Remote remote(
          flags.remote, {options.settings.gpus, search.system.glibc, environment.python_version},
          {.limits = flags.limits, .read_symbols = true, .names = inventory.names}, pool, progress);
      remote.scan().store().allow(flags.most_bytes);
      found = find_releases(report, options, {environment, inventory, search.system}, remote,
                            catalog, pool);
    });
  }

  reporter.write(formats(),
                 {report, environment, search.system,
                  prescribe(report, inventory, environment, search.system, found, catalog),
                  why_no_gpu, flags.all});
  if (!reporter.is_seen()) complain_of_unreadable(inventories);
  if (!found.is_whole) {
    if (!reporter.is_seen()) std::ranges::for_each(found.cautions, complain);
    return kIncomplete;
  }
  const int code = exit_code(report.findings, flags.strict);
  if (code != kClean || why_no_gpu.empty()) return code;
  if (!reporter.is_seen()) complain(why_no_gpu);
  return kIncomplete;
}

}  // namespace

Command command() {
  return {"doctor", "Will this environment run here, and if not, what do I type?", declare, run};
}

}  // namespace gpuship::doctor
