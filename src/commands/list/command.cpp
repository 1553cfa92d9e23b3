#include "commands/list/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "commands/console.h"
#include "commands/inputs.h"
#include "commands/list/extract.h"
#include "commands/list/filter.h"
#include "commands/list/report.h"
#include "commands/reporter.h"
#include "findings/make.h"

namespace gpuship::list {
namespace {

struct Flags {
  InputFlags input;
  bool kernels = false;
  bool modules = false;
  std::vector<std::string> targets;
  std::vector<std::string> names;
  std::optional<std::string> extract;
};

void declare(FlagSet& set, Flags& flags) {
  set.add("--kernels", &flags.kernels,
          "Show each kernel's name, code size, registers and shared memory");
  set.add("--modules", &flags.modules, "Show each module instead of totals by target");
  set.add("--target", "LIST", &flags.targets, "Only these, as in sm_90,compute_80,gfx942");
  set.add("--name", "TEXT", &flags.names, "Only kernels with this in their name; * is any text");
  set.add("--extract", "DIR", &flags.extract, "Write the decoded images into this folder");
  add_inputs(set, flags.input);
  add_reading_flags(set, flags.input);
}

void report_extraction(const Extractor& extractor, const std::string& folder,
                       const std::vector<Inventory>& inventories) {
  std::size_t undecoded = 0;
  for (const Inventory& inventory : inventories) {
    for (const Binary& binary : inventory.binaries) {
      for (const Module& module : binary.modules) {
        undecoded += module.images.size() - std::ranges::count_if(module.images, can_decode);
      }
    }
  }
  complain(fmt::format("wrote {} ({}) to {}", counted(extractor.files(), "image"),
                       human_bytes(extractor.bytes()), folder));
  if (extractor.replaced() > 0) complain("replaced " + counted(extractor.replaced(), "file"));
  if (undecoded > 0) {
    complain(fmt::format("left out {}: LTO-IR, Tile IR and bitcode are not decoded",
                         counted(undecoded, "image")));
  }
}

int run(const CommonFlags& common, const Flags& flags) {
  const catalog::Catalog catalog = catalog::load_catalog(common.catalogs);
  const Filter filter(flags.targets, flags.names);
  const bool kernels = flags.kernels || filter.filters_names();
  if (flags.extract == "") throw CommandError("--extract needs the name of a folder");
  const Outputs outputs = outputs_beside(common, {flags.input.inputs});
  Extractor extractor(flags.extract.value_or(""), flags.input.inputs, outputs);

  scan::Options options{flags.input.limits};
  if (kernels || flags.extract || flags.input.verify) {
    const bool everything = flags.extract || flags.input.verify || !flags.targets.empty();
    options.wants = [&filter, everything](const Module& module, const Image& image) {
      return filter.passes(image) && (everything || !repeats_a_cubin(module, image));
    };
    if (!flags.extract && flags.targets.empty())
      options.wanted_as = everything ? "all images" : "kernels";
  }
  if (flags.extract) {
    options.on_decoded = [&](const Binary& binary, const Module& module, const Image& image,
                             Bytes decoded) {
      if (filter.filters_names() && !filter.has_passing_kernel(image)) return;
      extractor.write(binary, module, image, decoded);
    };
  }
  ThreadPool pool(common.jobs);
  std::vector<Inventory> inventories =
      read_inputs(flags.input.inputs, flags.input, options, {}, pool);

  std::vector<Finding> findings;
  for (Inventory& inventory : inventories) {
    filter.apply(inventory);
    std::ranges::move(findings::describe_remarks(inventory, catalog), std::back_inserter(findings));
  }
  const ListView view{.colour = output_takes_colour(),
                      .kernels = kernels,
                      .modules = flags.modules,
                      .all = flags.input.all,
                      .filtered = !flags.targets.empty() || filter.filters_names()};
  if (common.json) {
    write_list_json(inventories, findings, view, pool, write_output);
  } else {
    write_list_text(inventories, view, pool, write_output);
    for (const Finding& finding : findings) {
      if (finding.severity != Severity::note && !leaves_job_undone(finding))
        complain(finding.path + ": " + finding.message);
    }
  }
  if (flags.extract) report_extraction(extractor, *flags.extract, inventories);
  return complain_of_unreadable(inventories) ? kIncomplete : kClean;
}

}  // namespace

Command command() {
  return {"list", "Which GPU code is inside?", declare, run};
}

}  // namespace gpuship::list
