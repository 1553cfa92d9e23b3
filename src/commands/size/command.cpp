#include "commands/size/command.h"

#include <algorithm>

#include "base/error.h"
#include "commands/console.h"
#include "commands/gate.h"
#include "commands/inputs.h"
#include "commands/reporter.h"
#include "commands/size/report.h"
#include "compat/generations.h"
#include "findings/make.h"

namespace gpuship::size {
namespace {

struct Flags {
  InputFlags input;
  OutputFlags output;
  std::vector<std::string> gpus;
  std::optional<std::string> by;
};

void declare(FlagSet& set, Flags& flags) {
  add_inputs(set, flags.input);
  set.add("--by", "WHAT", &flags.by, "file, target, kind, family or kernel");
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

int run(const CommonFlags& common, const Flags& flags) {
  const Reporter reporter(common, flags.output,
                          outputs_beside(common, {flags.input.inputs, flags.input.requirements}),
                          formats().offered());
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  std::vector<Device> gpus = named_gpus(flags.gpus, catalog);
  const std::optional<By> by = flags.by ? std::optional(parse_by(*flags.by)) : std::nullopt;

  ThreadPool pool(common.jobs);
  Workspace samples(64 * kMiB);
  const std::vector<Inventory> inventories = read_inputs(
      flags.input.inputs, flags.input,
      {.limits = flags.input.limits,
       .wants =
           [&](const Module& module, const Image& image) {
             return flags.input.verify || !repeats_a_cubin(module, image);
           },
       .wanted_as = flags.input.verify ? "all measures" : "measures",
       .measure = [&](Image& image, Bytes decoded) { measure(image, decoded, samples); }},
      {gpus}, pool);
  if (reporter.wants(kText) && inventories.size() == 1) refuse_if_unread(inventories.front());
  gpus = compat::as_they_apply(gpus, pointers_to(inventories));
  Report report{sizes::attribute(pointers_to(inventories))};
  report.options = find_options(pointers_to(inventories), report, gpus, catalog);
  std::vector<Finding> findings;
  for (const Inventory& inventory : inventories)
    std::ranges::copy_if(findings::describe_remarks(inventory, catalog),
                         std::back_inserter(findings), leaves_job_undone);

  reporter.write(formats(),
                 {report, findings, by, flags.input.all, pointers_to(inventories), gpus, catalog});
  return complain_of_unreadable(inventories) ? kIncomplete : kClean;
}

}  // namespace

Command command() {
  return {"size", "Where do the bytes go, and what would each cut save and cost?", declare, run};
}

}  // namespace gpuship::size
