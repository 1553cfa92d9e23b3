#include "commands/plan/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/source_text.h"
#include "base/text.h"
#include "commands/console.h"
#include "commands/gate.h"
#include "commands/plan/findings.h"
#include "commands/plan/measure.h"
#include "commands/plan/report.h"
#include "commands/reporter.h"
#include "commands/variables.h"
#include "compat/catalog/software.h"

namespace gpuship::plan {
namespace {

struct Flags {
  GateFlags gate;
  Limits limits;
  std::vector<std::string> cuda;
  std::vector<std::string> rocm;
  std::vector<std::string> platforms;
  std::vector<std::string> pythons;
  std::vector<std::string> libraries;
  std::vector<std::string> only;
  std::optional<std::string> format;
  std::optional<std::string> compress;
  std::string prefix = "gpuship";
  bool no_ptx = false;
};

void declare(FlagSet& set, Flags& flags) {
  add_gate_flags(set, flags.gate);
  set.add("--cuda", "VERSION", &flags.cuda, "The CUDA toolkit; for a matrix, a list");
  set.add("--rocm", "VERSION", &flags.rocm, "The ROCm release; for a matrix, a list");
  set.add("--platform", "NAME", &flags.platforms,
          "linux-64, linux-aarch64, win-64 or win-arm64; for a matrix,\na list or `all`");
  set.add("--python", "LIST", &flags.pythons, "For a matrix, as in 3.11,3.13t");
  set.add("--with", "LIB[=VER|=PATH]", &flags.libraries,
          "nvshmem, cusparselt, cutensor, cudnn, nccl, hipblaslt or rocblas;\nwith a path, "
          "any library");
  set.add("--only", "TARGETS", &flags.only,
          "Plan one source for these alone, as in 9.0a; the other GPUs\nneed a fallback");
  set.add("--no-ptx", &flags.no_ptx, "Add no PTX for later GPUs");
  set.add("--compress", "MODE", &flags.compress, "size, balance, speed or none");
  set.add("--format", "NAME", &flags.format,
          "torch, cmake, nvcc, jax, cupy, hip, hipcc, env, github-env,\nheader, "
          "github-matrix, text or json");
  set.add("--name", "PREFIX", &flags.prefix,
          "What the header's names begin with (default: gpuship)");
  add_limit_flags(set, flags.limits);
}

constexpr std::string_view kListSeparators = ",;";

std::vector<Toolkit> toolkits_of(const Flags& flags, const catalog::Catalog& catalog) {
  std::vector<Toolkit> toolkits;
  const auto add = [&](const Toolkit& toolkit) {
    if (std::ranges::count(toolkits, toolkit.text(), &Toolkit::text) == 0)
      toolkits.push_back(toolkit);
  };
  for (const std::string& list : flags.cuda) {
    for (const std::string_view item : split(list, kListSeparators))
      add({Vendor::nvidia, catalog::parse_cuda(std::string(item), catalog)});
  }
  for (const std::string& list : flags.rocm) {
    for (const std::string_view item : split(list, kListSeparators))
      add({Vendor::amd, catalog::parse_rocm(std::string(item))});
  }
  if (toolkits.empty()) throw CommandError("name the toolkit, as in --cuda 13.0 or --rocm 7.0");
  return toolkits;
}

// Files are read once, and judged for each toolkit.
class Libraries {
 public:
  Libraries(const CommonFlags& common, const Flags& flags, const catalog::Catalog& catalog)
      : wanted_(parse_wanted(flags.libraries, catalog)), catalog_(catalog) {
    ThreadPool pool(common.jobs);
    for (const Wanted& each : wanted_) {
      for (const std::string& path : each.paths) {
        Files& files = files_[path];
        files.inventories =
            scan_with_progress({path}, files.collector.scan_options(flags.limits), pool);
      }
    }
  }

  std::vector<Wanted> for_toolkit(const Toolkit& toolkit) const {
    const auto nvlink =
        toolkit.vendor == Vendor::nvidia ? std::optional(toolkit.version) : std::nullopt;
    std::vector<Wanted> wanted = wanted_;
    for (Wanted& each : wanted) {
      for (const std::string& path : each.paths) {
        const Files& files = files_.at(path);
        each.from_files.push_back(
            measure_support(files.inventories, files.collector, nvlink, catalog_));
      }
    }
    return wanted;
  }

 private:
  struct Files {
    nvlink::Collector collector;
    std::vector<Inventory> inventories;
  };

  std::vector<Wanted> wanted_;
  const catalog::Catalog& catalog_;
  std::map<std::string, Files> files_;
};

class Planner {
 public:
  Planner(const CommonFlags& common, const Flags& flags)
      : flags_(flags),
        format_(chosen_format(common, flags.format, formats().offered())),
        catalog_(catalog::load_catalog(common.catalogs)),
        toolkits_(toolkits_of(flags, catalog_)),
        platforms_(catalog::parse_platforms(flags.platforms, catalog_)),
        named_(named_gpus(flags.gate.gpus, catalog_)),
        policy_(policy_in_force(flags.gate, catalog_)),
        libraries_(common, flags, catalog_) {
    options_.ptx = !flags.no_ptx && flags.only.empty();
    if (flags.compress)
      options_.compress =
          one_of("--compress", *flags.compress, {"size", "balance", "speed", "none"});
    if (!is_identifier(flags.prefix))
      throw CommandError("--name \"{}\" cannot begin the name of a macro", flags.prefix);
  }

  int run() { return format_ == kMatrix ? run_matrix() : run_one(); }

 private:
  std::optional<std::vector<Device>> gpus_on(const catalog::Platform* platform) const {
    if (!named_.empty()) return one_for_each_suffix(named_);
    const std::vector<Device> gpus =
        policy_.settings_for(platform != nullptr ? platform->name : "").gpus;
    const bool elsewhere = std::ranges::any_of(
        policy_.platforms, [](const auto& each) { return !each.second.gpus.empty(); });
    return gpus.empty() && !elsewhere ? std::nullopt : std::optional(one_for_each_suffix(gpus));
  }

  int run_matrix() {
    if (!flags_.only.empty()) throw CommandError("--only plans one source, and makes no matrix");
    Axes axes{toolkits_, platforms_, parse_pythons(flags_.pythons),
              [&](const catalog::Platform& platform) { return gpus_on(&platform); },
              [&](const Toolkit& toolkit) { return libraries_.for_toolkit(toolkit); }};
    if (platforms_.empty()) {
      std::vector<std::string> names;
      for (const auto& [name, settings] : policy_.platforms) add_once(names, name);
      if (names.empty() || !policy_.settings.gpus.empty())
        add_once(names, catalog_.platforms.front().name);
      axes.platforms = catalog::parse_platforms(names, catalog_);
    }
    const Matrix matrix = make_matrix(axes, options_, catalog_);
    for (const std::string& line : matrix.dropped) complain(line);
    if (matrix.cells.empty())
      throw CommandError("no cell is left, and Actions refuses an empty matrix");
    if (!matrix.unserved.empty())
      throw CommandError("no cell builds for {}", in_words(matrix.unserved));
    Reporter(format_).write(formats(), {.catalog = catalog_, .matrix = matrix});
    return exit_code(matrix.findings, flags_.gate.strict || policy_.strict);
  }

  std::vector<Device> gpus_of_one(std::vector<std::string>& remarks) const {
    const Toolkit& toolkit = options_.toolkit;
    std::optional<std::vector<Device>> gpus = gpus_on(options_.platform);
    if (!gpus) {
      remarks.push_back(
          fmt::format("No GPU was named, so this is for all that {} builds for.", toolkit.text()));
      gpus = every_gpu_of(toolkit, catalog_);
    }
    // One policy may serve the builds for both vendors.
    if (named_.empty())
      std::erase_if(*gpus, [&](const Device& gpu) { return gpu.vendor != toolkit.vendor; });
    if (gpus->empty()) {
      throw CommandError(
          "there is no GPU for {} {}; name some with --gpu", toolkit.text(),
          policy_.path.empty() ? "in the tables" : "and this --platform in " + policy_.path);
    }
    for (const Device& gpu : *gpus) {
      if (options_.platform == nullptr || flags_.gate.device_only || policy_.device_only ||
          gpu.host.empty())
        continue;
      if (const std::string why = why_not_on(gpu, *options_.platform); !why.empty())
        throw CommandError("{}, so no {} build runs there; --device-only plans its code anyway",
                           why, options_.platform->name);
    }
    return *gpus;
  }

  int run_one() {
    if (toolkits_.size() > 1 || platforms_.size() > 1 || !flags_.pythons.empty())
      throw CommandError(
          "several toolkits or platforms, and --python, need --format github-matrix");
    options_.toolkit = toolkits_.front();
    if (!platforms_.empty()) options_.platform = platforms_.front();
    Answer answer{catalog_, flags_.prefix};
    const std::vector<Device> gpus = gpus_of_one(answer.remarks);
    answer.plan = flags_.only.empty() ? make_plan(gpus, options_, catalog_)
                                      : plan_one_source(named_gpus(flags_.only, catalog_), gpus,
                                                        options_, catalog_);
    std::ranges::copy(answer.plan.remarks, std::back_inserter(answer.remarks));
    for (const Wanted& wanted : libraries_.for_toolkit(options_.toolkit)) {
      const LibraryPlan& library =
          answer.libraries.emplace_back(judge_library(wanted, answer.plan, catalog_));
      std::ranges::copy(library.remarks, std::back_inserter(answer.remarks));
      if (auto finding = finding_of(library, answer.plan, catalog_))
        answer.findings.push_back(std::move(*finding));
    }
    Reporter(format_).write(formats(), answer);
    if (format_ != kText && format_ != kJson) {
      for (const std::string& remark : answer.remarks) complain(remark);
      for (const Finding& finding : answer.findings) complain(finding.message);
    }
    return exit_code(answer.findings, flags_.gate.strict || policy_.strict);
  }

  const Flags& flags_;
  Format format_;
  catalog::Catalog catalog_;
  std::vector<Toolkit> toolkits_;
  std::vector<const catalog::Platform*> platforms_;
  std::vector<Device> named_;
  policy::Policy policy_;
  Libraries libraries_;
  Options options_;
};

int run(const CommonFlags& common, const Flags& flags) {
  return run_for_eval(chosen_format(common, flags.format, formats().offered()),
                      [&] { return Planner(common, flags).run(); });
}

}  // namespace

Command command() {
  return {"plan", "Which arch list, library guards and CI matrix serve these GPUs?", declare, run};
}

}  // namespace gpuship::plan
