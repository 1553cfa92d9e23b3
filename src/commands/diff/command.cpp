#include "commands/diff/command.h"

#include <algorithm>

#include "base/error.h"
#include "commands/console.h"
#include "commands/diff/diff.h"
#include "commands/diff/report.h"
#include "commands/gate.h"
#include "commands/inputs.h"
#include "commands/reporter.h"

namespace gpuship::diff {
namespace {

struct Flags {
  std::optional<std::string> old_input;
  std::optional<std::string> new_input;
  InputFlags input;
  OutputFlags output;
  GateFlags gate;
  bool no_kernels = false;
};

void declare(FlagSet& set, Flags& flags) {
  set.add_operand("OLD", &flags.old_input, "Any input of check, or a saved `list --json`");
  set.add_operand("NEW", &flags.new_input,
                  "The same for the new release. Each -r stands for one more");
  add_remote_flags(set, flags.input);
  add_gate_flags(set, flags.gate);
  set.add("--no-kernels", &flags.no_kernels, "Compare no kernels, which is much faster");
  add_output_flags(set, flags.output, formats().offered());
  add_reading_flags(set, flags.input);
}

InputFlags both_sides(const Flags& flags) {
  InputFlags input = flags.input;
  for (const auto& each : {flags.old_input, flags.new_input}) {
    if (each) input.inputs.push_back(*each);
  }
  const std::size_t count = input.inputs.size() + input.requirements.size();
  if (count > 2) throw CommandError("diff takes two inputs, and each -r is one");
  if (count < 2)
    throw CommandError("{} is required; see `gpuship diff --help`", count == 0 ? "OLD" : "NEW");
  return input;
}

int run(const CommonFlags& common, const Flags& flags) {
  const InputFlags input = both_sides(flags);
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  const policy::Policy policy = policy_in_force(flags.gate, catalog);
  const Reporter reporter(common, flags.output,
                          outputs_beside(common, {input.inputs, input.requirements, {policy.path}}),
                          formats().offered());
  const policy::Settings named{.gpus = named_gpus(flags.gate.gpus, catalog)};

  ThreadPool pool(common.jobs);
  Inputs inputs(input);
  inputs.refuse_bad_listings();
  findings::Options options{.device_only = flags.gate.device_only || policy.device_only,
                            .kernels = !flags.no_kernels && inputs.listings_have_kernels()};
  scan::Options scan_options;
  if (options.kernels) scan::want_loadable_kernels(scan_options);
  const std::vector<Inventory> sides = inputs.read(scan_options, {named.gpus}, pool, true);
  if (reporter.wants(kText)) std::ranges::for_each(sides, refuse_if_unread);
  if (const auto platforms = platforms_of(sides.back()); platforms.size() == 1)
    options.platform = platforms.front();
  options.settings = policy.settings_for(options.platform);
  options.settings.override_with(named);
  const Report changes = compare(sides.front(), sides.back(), options, policy, catalog);

  reporter.write(formats(), {changes, sides.back(), catalog, policy.path, flags.input.all});
  if (!reporter.is_seen()) complain_of_unreadable(sides);
  const int code = gate_exit_code(changes.findings, flags.gate, policy);
  if (code != kClean || changes.compared_code || !changes.accepted.empty()) return code;
  complain("nothing was compared, since neither release has code that can be judged");
  return kIncomplete;
}

}  // namespace

Command command() {
  return {"diff", "What did this release lose, gain or grow?", declare, run};
}

}  // namespace gpuship::diff
