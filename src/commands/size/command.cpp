#include "commands/size/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "commands/console.h"
#include "commands/gate.h"
#include "commands/inputs.h"
#include "commands/reporter.h"
#include "commands/size/fit.h"
#include "commands/size/report.h"
#include "compat/generations.h"
#include "compat/intent.h"
#include "findings/make.h"

namespace gpuship::size {
namespace {

struct Flags {
  InputFlags input;
  OutputFlags output;
  std::vector<std::string> gpus;
  std::optional<std::string> by;
  std::optional<std::string> fit;
};

void declare(FlagSet& set, Flags& flags) {
  add_inputs(set, flags.input);
  set.add("--by", "WHAT", &flags.by, "package, file, target, kind, family or kernel");
  set.add("--fit", "SIZE", &flags.fit, "Find the least costly way under a limit, as in 100MiB");
  add_gpu_flag(set, flags.gpus,
               "Give the costs for these GPUs, and the saving of keeping only them");
  add_output_flags(set, flags.output, formats().offered());
  add_reading_flags(set, flags.input);
}

By parse_by(const std::string& typed) {
  const auto* found = std::ranges::find(
      sizes::kByNames, one_of("--by", typed, {sizes::kByNames.begin(), sizes::kByNames.end()}));
  return static_cast<By>(found - sizes::kByNames.begin());
}

bool is_environment(const Inventory& inventory) {
  const auto other = std::ranges::find_if(
      inventory.files, [](const InstalledFile& file) { return !file.package.empty(); });
  return std::any_of(other, inventory.files.end(), [&](const InstalledFile& file) {
    return !file.package.empty() && file.package != other->package;
  });
}

bool all_are_environments(const std::vector<Inventory>& inventories) {
  return std::ranges::all_of(inventories, is_environment);
}

// A sample is enough to tell what compressing would save.
std::vector<Inventory> read(const Flags& flags, bool is_sampled, const std::vector<Device>& gpus,
                            ThreadPool& pool) {
  constexpr std::uint64_t kOneIn = 13;
  Workspace samples(64 * kMiB);
  scan::Options options{
      .limits = flags.input.limits,
      .wants =
          [&](const Module& module, const Image& image) {
            if (is_sampled)
              return module.role != Role::host_picked &&
                     image.payload.compression != Compression::zstd &&
                     (image.payload.offset % kOneIn == 0 || module.offset < kMiB);
            return flags.input.verify || !repeats_a_cubin(module, image);
          },
      .wanted_as = flags.input.verify ? "all measures" : "measures",
      .measure = [&](Image& image, Bytes decoded) { measure(image, decoded, samples); },
      .for_sizes = true};
  if (is_sampled) {
    options.wanted_as = "sampled measures";
    options.wants_names = compat::needs_kernel_names;
  }
  return read_inputs(flags.input.inputs, flags.input, options, {gpus}, pool);
}

std::optional<std::uint64_t> limit_of(const Flags& flags) {
  if (!flags.fit) return std::nullopt;
  const std::vector<std::string>& inputs = flags.input.inputs;
  if (!parse_size(*flags.fit)) throw CommandError("--fit {}", why_no_size(*flags.fit));
  if (inputs.size() != 1 || !flags.input.requirements.empty() || is_remote(inputs.front()) ||
      is_pipe(inputs.front()))
    throw CommandError("--fit takes one file or folder on this machine");
  return parse_size(*flags.fit);
}

void add_commands(const Inventory& inventory, const Rehearsal& rehearsal, Report& report) {
  // Up to here a real run takes a moment, and an estimate is at its worst.
  constexpr std::uint64_t kLargestToTry = 32 * kMiB;
  const bool tries = report.total_bytes <= kLargestToTry && exists(inventory.artifact) &&
                     !is_pipe(inventory.artifact);
  for (Option& option : report.options) {
    if (tries) rehearsal.try_out(option);
    if (option.cut) option.command = command_for(inventory.artifact, *option.cut);
  }
  std::erase_if(report.options, [](const Option& option) { return option.saves == 0; });
  std::ranges::stable_sort(report.options, std::greater(), &Option::saves);
}

int run(const CommonFlags& common, const Flags& flags) {
  const Reporter reporter(common, flags.output,
                          outputs_beside(common, {flags.input.inputs, flags.input.requirements}),
                          formats().offered());
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  std::vector<Device> gpus = named_gpus(flags.gpus, catalog);
  std::optional<By> by = flags.by ? std::optional(parse_by(*flags.by)) : std::nullopt;
  const std::optional<std::uint64_t> limit = limit_of(flags);

  ThreadPool pool(common.jobs);
  // Only a folder is cheap to read twice, should it turn out to be no environment.
  const bool may_be_environment = std::ranges::all_of(flags.input.inputs, [](const auto& input) {
    return is_folder(input) || is_remote_image(input);
  });
  bool is_sampled = !flags.input.verify && !reporter.wants(kHtml) &&
                    (by ? by == By::package : may_be_environment);
  std::vector<Inventory> inventories = read(flags, is_sampled, gpus, pool);
  if (!by && all_are_environments(inventories)) by = By::package;
  if (is_sampled && !by && std::ranges::all_of(flags.input.inputs, is_folder)) {
    is_sampled = false;
    inventories = read(flags, false, gpus, pool);
  }
  if (is_sampled) by = By::package;
  if ((reporter.wants(kText) || limit) && inventories.size() == 1)
    refuse_if_unread(inventories.front());
  gpus = compat::as_they_apply(gpus, pointers_to(inventories));
  Report report{sizes::attribute(pointers_to(inventories)), is_sampled};
  if (inventories.size() == 1) report.spares = find_spares(inventories.front(), pool);
  report.options = find_options(pointers_to(inventories), report, gpus, catalog);
  const Rehearsal rehearsal(inventories.front(), flags.input.limits, catalog, pool);
  if (limit) report.fit = rehearsal.fit(*limit, report, gpus);
  if (inventories.size() == 1) add_commands(inventories.front(), rehearsal, report);
  std::vector<Finding> findings;
  for (const Inventory& inventory : inventories)
    std::ranges::copy_if(findings::describe_remarks(inventory, catalog),
                         std::back_inserter(findings), leaves_job_undone);

  reporter.write(formats(),
                 {report, findings, by, flags.input.all, pointers_to(inventories), gpus, catalog});
  if (complain_of_unreadable(inventories)) return kIncomplete;
  return report.fit && !report.fit->fits() ? kFindings : kClean;
}

}  // namespace

Command command() {
  return {"size", "Where do the bytes go, and what would each cut save and cost?", declare, run};
}

}  // namespace gpuship::size
