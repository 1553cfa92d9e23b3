#include "commands/split/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "commands/console.h"
#include "commands/gate.h"
#include "commands/slim_flags.h"
#include "commands/split/split.h"
#include "formats/python/wheel_name.h"
#include "slim/slim.h"

namespace gpuship::splitting {
namespace {

struct Flags {
  std::string wheel;
  std::vector<std::string> gpus;
  std::optional<std::string> output;
  std::string mark = "local";
  CutFlags cut;
  Limits limits;
  bool force = false;
  bool dry_run = false;
  bool strict = false;
};

void declare(FlagSet& set, Flags& flags) {
  set.add_operand("WHEEL", &flags.wheel, "The wheel that has code for all of the GPUs").required =
      true;
  add_gpu_flag(set, flags.gpus, "The GPUs of one wheel; give it once for each");
  set.add("-o,--output", "DIR", &flags.output, "The folder to write them to");
  set.add("--as", "MARK", &flags.mark,
          "What tells them apart: a local version (local, the default),\na suffix of the name "
          "(name), or a PEP 825 label (variant)");
  set.add("--force", &flags.force, "Replace files of those names");
  set.add("--dry-run", &flags.dry_run, "Say what would happen, and write nothing");
  add_cut_flags(set, flags.cut);
  add_strict_flag(set, flags.strict);
  add_limit_flags(set, flags.limits);
}

Request request_of(const Flags& flags, const catalog::Catalog& catalog) {
  const std::string mark = one_of("--as", flags.mark, {kMarkNames.begin(), kMarkNames.end()});
  Request request{
      .mark = static_cast<Mark>(std::ranges::find(kMarkNames, mark) - kMarkNames.begin()),
      .folder = flags.output.value_or(""),
      .force = flags.force,
      .dry_run = flags.dry_run};
  for (const std::string& list : flags.gpus) request.groups.push_back(named_gpus({list}, catalog));
  if (request.groups.empty())
    throw CommandError("name the GPUs of each wheel, as in --gpu a100 --gpu h100,h200");
  if (request.folder.empty() && !request.dry_run)
    throw CommandError("say where the wheels go: -o DIR, or --dry-run");
  if (exists(request.folder) && !is_folder(request.folder))
    throw CommandError("-o {}: it is no folder", request.folder);
  if (!is_file(flags.wheel))
    throw CommandError("{}: {}", flags.wheel,
                       exists(flags.wheel) ? "it is no wheel" : "nothing is there");
  if (const auto name = python::read_file_name(base_name(flags.wheel)); !name || !name->is_wheel)
    throw CommandError("{} is not named like a wheel, as in NAME-1.0-py3-none-linux_x86_64.whl",
                       flags.wheel);
  return request;
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  const Request request = request_of(flags, catalog);
  const slim::Options options = options_from(flags.cut, {}, flags.limits);
  ThreadPool pool(common.jobs);
  const std::vector<Inventory> inventories =
      scan_with_progress({flags.wheel}, slim::scan_options_for(options), pool);
  refuse_if_unread(inventories.front());
  Report report;
  with_progress([&](Progress& progress) {
    report = split_wheel(inventories.front(), request, options,
                         outputs_beside(common, {{flags.wheel}}), catalog, pool, progress);
  });
  const Reporter reporter(common);
  reporter.write(formats(), report);
  reporter.complain_of_undone(report.findings);
  return exit_code(report.findings, flags.strict);
}

}  // namespace

Command command() {
  return {"split", "One wheel to publish for each GPU", declare, run};
}

}  // namespace gpuship::splitting
