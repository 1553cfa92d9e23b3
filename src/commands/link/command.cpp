#include "commands/link/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/nested_path.h"
#include "base/process.h"
#include "base/source_text.h"
#include "base/text.h"
#include "commands/console.h"
#include "commands/link/report.h"
#include "commands/reporter.h"
#include "compat/catalog/arch_list.h"
#include "compat/catalog/software.h"
#include "findings/make.h"
#include "output/guard_header.h"

namespace gpuship::link {
namespace {

struct Flags {
  InputFlags input;
  std::vector<std::string> targets;
  std::optional<std::string> nvlink;
  std::optional<std::string> emit_guard;
  std::optional<std::string> guard_name;
  bool debug = false;
  bool strict = false;
};

void declare(FlagSet& set, Flags& flags) {
  set.add_operand("INPUT", &flags.input.inputs,
                  "Objects and static archives built with -rdc=true, or packages\nand folders "
                  "that have them")
      .required = true;
  set.add("--arch,-g,--gpu,--gpus", "LIST", &flags.targets,
          "Targets or GPUs, as in 80,90a,thor (default: those of the objects,\nor all for "
          "archives alone)")
      .takes_any_text = true;
  set.add("--nvlink", "VERSION", &flags.nvlink,
          "The CUDA release that links (default: that of the objects)");
  set.add("--debug", &flags.debug, "The link is made with -G, which keeps dead functions");
  set.add("--emit-guard", "FILE", &flags.emit_guard,
          "Write a header whose macro is 1 only where the archives link");
  set.add("--guard-name", "MACRO", &flags.guard_name,
          "That macro's name (default: NAME_LINKS for libNAME.a)")
      .needs = "--emit-guard";
  add_strict_flag(set, flags.strict);
  set.add("--all", &flags.input.all, "Cut no list");
  add_limit_flags(set, flags.input.limits);
}

Answer::Guard write_guard(const Flags& flags, const Destination& destination,
                          const std::vector<nvlink::Job>& jobs, const nvlink::Options& options,
                          const std::vector<catalog::Compilation>& named,
                          const catalog::Catalog& catalog) {
  std::vector<std::string> archives;
  for (const nvlink::Job& job : jobs) {
    for (const nvlink::Unit& unit : job.units) {
      if (unit.in_archive()) add_once(archives, base_name(unit.binary->archive));
    }
  }
  if (archives.empty())
    throw CommandError(
        "--emit-guard needs an archive with relocatable device code among the inputs");
  Answer::Guard guard{destination.named(), flags.guard_name.value_or(guard_name(archives.front())),
                      nvlink::served_targets(jobs.front(), options, catalog)};
  for (std::size_t index = 1; index < jobs.size(); ++index) {
    const std::vector<Target> served = nvlink::served_targets(jobs[index], options, catalog);
    std::erase_if(guard.targets,
                  [&](const Target& each) { return std::ranges::count(served, each) == 0; });
  }
  const std::vector<catalog::Compilation> build = nvlink::build_of(jobs.front(), named);
  save(destination, guard_header(guard.macro, guard.targets, build, archives));
  return guard;
}

// What could not be read might have defined, or needed, anything.
void withdraw_verdicts(Report& report) {
  for (Result& result : report.results)
    result = {result.target, nvlink::Verdict::unknown, "an input could not be read"};
  report.findings.clear();
}

// Empty if the report answers what was asked.
std::string_view why_undecided(const Report& report, const nvlink::Options& options, bool strict) {
  const auto any = [&](nvlink::Verdict verdict) {
    return std::ranges::count(report.results, verdict, &Result::verdict) > 0;
  };
  const bool survey = report.archives_only && options.targets.empty();
  if (any(nvlink::Verdict::unknown) && (!survey || !any(nvlink::Verdict::links)))
    return "the link of some targets cannot be predicted";
  if (survey && strict)
    return "--strict has nothing to judge; name your objects, or your targets with --arch";
  return "";
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  const std::vector<catalog::Compilation> named = catalog::parse_targets(flags.targets, catalog);
  nvlink::Options options{.debug = flags.debug};
  for (const catalog::Compilation& each : named) {
    if (std::ranges::count(options.targets, each.target) == 0)
      options.targets.push_back(each.target);
  }
  if (flags.nvlink) options.nvlink = catalog::parse_cuda(*flags.nvlink, catalog);
  if (flags.guard_name && !is_identifier(*flags.guard_name))
    throw CommandError("--guard-name \"{}\" cannot be the name of a macro", *flags.guard_name);

  std::optional<Destination> guard;
  if (flags.emit_guard)
    guard = outputs_beside(common, {flags.input.inputs}).file(*flags.emit_guard);

  ThreadPool pool(common.jobs);
  nvlink::Collector collector;
  const std::vector<Inventory> inventories =
      scan_with_progress(flags.input.inputs, collector.scan_options(flags.input.limits), pool);
  Answer answer{.all = flags.input.all};
  for (const Inventory& inventory : inventories)
    findings::add_unreadable(inventory, catalog, answer.findings);
  const bool whole = std::ranges::none_of(answer.findings, leaves_job_undone);
  const std::vector<nvlink::Job> jobs = collector.jobs(inventories);
  for (const nvlink::Job& job : jobs) {
    Report& report = answer.links.emplace_back(explain(job, options, guard.has_value(), catalog));
    if (!whole) withdraw_verdicts(report);
  }
  if (whole && jobs.empty()) {
    Finding& finding = answer.findings.emplace_back(findings::make_finding(
        FindingCode::no_gpu_code, flags.input.inputs.front(),
        "No input has relocatable CUDA code, so there is no device link to predict.", {}, catalog));
    finding.users_see.clear();
    finding.fix =
        "Name objects or archives built with -rdc=true. For a finished library, use `gpuship "
        "check`.";
  } else if (whole && guard) {
    answer.guard = write_guard(flags, *guard, jobs, options, named, catalog);
  }

  const Reporter reporter(common);
  reporter.write(formats(), answer);
  if (!reporter.is_seen()) complain_of_unreadable(inventories);
  const int code = exit_code(answer.all_findings(), flags.strict);
  if (code != kClean) return code;
  for (const Report& report : answer.links) {
    const std::string_view why = why_undecided(report, options, flags.strict);
    if (!why.empty()) throw CommandError("{}", why);
  }
  return kClean;
}

}  // namespace

Command command() {
  return {"link", "Will the device link succeed for each target?", declare, run};
}

}  // namespace gpuship::link
