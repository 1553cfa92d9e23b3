#include "commands/find/command.h"

#include "base/needed_file.h"
#include "commands/console.h"
#include "commands/dependencies.h"
#include "commands/find/report.h"
#include "commands/gate.h"
#include "commands/install_command.h"
#include "commands/system.h"
#include "compat/catalog/software.h"

namespace gpuship::find {
namespace {

struct Flags {
  std::string name;
  std::vector<std::string> gpus;
  std::vector<std::string> drivers;
  std::optional<std::string> rocm;
  std::optional<std::string> prefix;
  SystemFlags system;
  bool deps = false;
  bool pre = false;
  bool all = false;
  std::uint64_t most_bytes = kUsualAllowance;
  RemoteFlags remote;
  OutputFlags output;
  Limits limits;
};

void declare(FlagSet& set, Flags& flags) {
  set.add_operand("NAME", &flags.name, "A package, as in torch, \"torch<2.9\" or conda:pytorch")
      .required = true;
  add_gpu_flag(set, flags.gpus, "GPUs, as in t4,\"RTX 4090\" (default: this machine's)");
  set.add("--driver", "LIST", &flags.drivers, "The NVIDIA drivers, as in 570.86.15 or 535,570");
  set.add("--rocm", "VERSION", &flags.rocm, "The ROCm release, as in 6.3");
  set.add("--prefix", "ENV", &flags.prefix, "An environment, beside whose packages it has to load");
  add_system_flags(set, flags.system);
  set.add("--deps", &flags.deps, "Judge all that it pins, and not only a framework such as torch");
  set.add("--pre", &flags.pre, "Try pre-releases too");
  add_allowance_flag(set, flags.most_bytes);
  set.add("--all", &flags.all, "Cut no list, and show every note");
  add_output_flags(set, flags.output, formats().offered());
  add_wheel_flags(set, flags.remote);
  add_index_flags(set, flags.remote);
  add_limit_flags(set, flags.limits);
}

// In an environment, whether it loads is worth telling without a GPU too.
findings::Options options_from(const Flags& flags, const catalog::Catalog& catalog) {
  findings::Options options{.drivers = catalog::parse_drivers(flags.drivers, catalog)};
  if (flags.rocm) options.rocm = catalog::parse_rocm(*flags.rocm);
  try {
    options.settings.gpus =
        named_gpus(flags.gpus.empty() ? std::vector<std::string>{"local"} : flags.gpus, catalog);
  } catch (const CommandError&) {
    if (!flags.gpus.empty()) throw;
    if (!flags.prefix || !flags.drivers.empty())
      throw CommandError(
          "this machine has no GPU that can be found; name yours, as in --gpu \"RTX 4090\"");
  }
  return options;
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  const Reporter reporter(common, flags.output, outputs_beside(common, {}), formats().offered());
  Question question{.name = in_needed_file("package", source::shown_address(flags.name),
                                           [&] { return read_package_name(flags.name); }),
                    .options = options_from(flags, catalog),
                    .follows_all_pins = flags.deps,
                    .takes_prereleases = flags.pre};
  const Environment environment = flags.prefix ? find_environment(flags.prefix) : Environment();
  System system = flags.prefix ? this_system(environment) : System();
  apply_system_flags(flags.system, system);

  ThreadPool pool(common.jobs);
  const Inventory installed =
      flags.prefix
          ? scan_environment(
                environment,
                options_for_verdicts(flags.limits, question.options.settings.gpus, catalog), pool)
          : Inventory();
  const Host host{environment, installed, system};
  if (flags.prefix) question.host = &host;

  SearchResult search;
  with_progress([&](Progress& progress) {
    Remote remote(
        flags.remote, {question.options.settings.gpus, system.glibc, environment.python_version},
        {.limits = flags.limits, .read_symbols = true, .names = installed.names}, pool, progress);
    remote.scan().store().allow(flags.most_bytes);
    search = search_releases(question, remote, catalog, pool);
  });
  const Candidate* best = search.best();
  reporter.write(formats(),
                 {question, search,
                  best == nullptr ? "" : install_command(*best, search, question.host), flags.all});
  if (search.is_whole()) return best == nullptr ? kFindings : kClean;
  if (search.ran_out) complain("the search stopped at the limit that --max-download sets");
  for (const Candidate& each : search.candidates) {
    if (each.outcome == Candidate::Outcome::unreadable && !reporter.is_seen())
      complain(each.release.title() + ": " + each.reason);
  }
  return kIncomplete;
}

}  // namespace

Command command() {
  return {"find", "Which release of this package runs on these GPUs?", declare, run};
}

}  // namespace gpuship::find
