#include "commands/size/fit.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/source_text.h"
#include "commands/console.h"
#include "commands/remote.h"
#include "commands/size/costs.h"
#include "commands/slim_flags.h"
#include "slim/slim.h"

namespace gpuship::size {
namespace {

constexpr int kHighLevel = 19;

using Step = std::function<void(slim::Options&)>;

bool offers(const Report& report, bool slim::Options::* flag) {
  return std::ranges::any_of(
      report.options, [&](const Option& option) { return option.cut && (*option.cut).*flag; });
}

bool has_portable_code(const Report& report) {
  return std::ranges::any_of(report.by(By::kind), [](const sizes::Row& row) {
    return row.name == name_of(ImageKind::ptx) || row.name == name_of(ImageKind::spirv);
  });
}

// By what users lose: tools' comfort, GPUs that nobody named, old drivers, and last of all proof.
std::vector<Step> steps_for(const Report& report, const std::vector<Device>& gpus) {
  std::vector<Step> steps;
  for (const auto flag : {&slim::Options::strip_debug, &slim::Options::strip_host}) {
    if (offers(report, flag)) steps.emplace_back([flag](slim::Options& cut) { cut.*flag = true; });
  }
  for (const bool keep_ptx : {true, false}) {
    if (gpus.empty() || (keep_ptx && !has_portable_code(report))) continue;
    steps.emplace_back([&gpus, keep_ptx](slim::Options& cut) {
      cut.gpus = gpus;
      cut.keep_ptx = keep_ptx;
    });
  }
  if (offers(report, &slim::Options::compress))
    steps.emplace_back([](slim::Options& cut) { cut.compress = true; });
  if (report.gpu_bytes > 0)
    steps.emplace_back([](slim::Options& cut) {
      cut.compress = true;
      cut.level = kHighLevel;
    });
  if (offers(report, &slim::Options::host_picked))
    steps.emplace_back([&gpus](slim::Options& cut) {
      cut.gpus = gpus;
      cut.host_picked = true;
    });
  for (const Option& option : report.options) {
    if (option.cut && !option.cut->drops.empty())
      steps.emplace_back([&option](slim::Options& cut) { cut.drops = option.cut->drops; });
  }
  return steps;
}

slim::Options cut_of(const std::vector<Step>& steps) {
  slim::Options cut;
  for (const Step& step : steps) step(cut);
  return cut;
}

std::vector<std::string> costs_of(const slim::Options& cut, const Costs& costs,
                                  const Report& report) {
  std::vector<std::string> all;
  if (const std::string gpus = cut.gpus.empty() ? "" : costs.of(Costs::drops_of(cut));
      !gpus.empty())
    all.push_back(gpus);
  if (!cut.gpus.empty() && !cut.keep_ptx && has_portable_code(report))
    all.emplace_back("no PTX for GPUs that are still to come");
  if (cut.compress) all.emplace_back("needs driver 550 or ROCm 6.2");
  if (cut.strip_host) all.emplace_back("no names in backtraces and profiles");
  if (cut.strip_debug) all.emplace_back("no source lines in GPU debuggers and profilers");
  if (!cut.drops.empty()) all.emplace_back("your own use of the dropped libraries");
  if (cut.host_picked || !cut.drops.empty()) all.emplace_back("it has to be tested");
  return all;
}

}  // namespace

slim::Report Rehearsal::run(slim::Options cut) const {
  cut.limits = limits_;
  slim::Report report;
  with_progress([&](Progress& progress) {
    report = slim::slim(inventory_, {}, Outputs(), cut, catalog_, pool_, progress);
  });
  return report;
}

void Rehearsal::try_out(Option& option) const {
  if (!option.cut) return;
  try {
    const slim::Report report = run(*option.cut);
    if (report.after >= report.before && report.installed_after >= report.installed_before) {
      option.cut.reset();
      if (option.estimated) option.saves = 0;
      return;
    }
    option.was_tried = true;
    // What a build would save is known exactly.
    if (option.estimated)
      option.saves = static_cast<std::int64_t>(report.installed_before - report.installed_after);
    option.estimated = false;
    if (report.before != report.installed_before)
      option.saves_download = static_cast<std::int64_t>(report.before - report.after);
  } catch (const CommandError&) {
    option.cut.reset();
  }
}

// The newest first, but those that would have no code before those that would compile it.
Attempt Rehearsal::with_more_gpus(Attempt best, std::uint64_t limit) const {
  const Costs costs({&inventory_}, {}, catalog_);
  std::vector<Device> others(costs.gpus().rbegin(), costs.gpus().rend());
  std::erase_if(others, [&](const Device& gpu) { return !catalog_.is_sold(gpu) || gpu.jetson; });
  std::ranges::stable_sort(others, std::greater(),
                           [&, drops = Costs::drops_of(best.cut)](const Device& gpu) {
                             return costs.load_without(drops, gpu);
                           });
  const auto saved_by = [&](const slim::Options& cut) {
    const Saving saving = saving_of({&inventory_}, cut);
    return saving.download > 0 ? saving.download : saving.installed;
  };
  // Estimates pick them, and a real run confirms each choice from the last on.
  std::vector<slim::Options> wider = {best.cut};
  const auto least = saved_by(best.cut) - static_cast<std::int64_t>(limit - best.bytes);
  for (const Device& gpu : others) {
    slim::Options cut = wider.back();
    cut.gpus.push_back(gpu);
    const std::int64_t saved = saved_by(cut);
    if (saved < least || saved >= saved_by(wider.back())) continue;
    // The oldest GPU that takes the same code has the name of its target.
    for (const Device& older : costs.gpus()) {
      cut.gpus.back() = older;
      if (older.name == gpu.name ||
          (older.sm != 0 && older.sm / 10 == gpu.sm / 10 && saved_by(cut) == saved))
        break;
    }
    wider.push_back(cut);
  }
  for (; wider.size() > 1; wider.pop_back()) {
    if (Attempt tried = attempt(wider.back()); tried.bytes <= limit) return tried;
  }
  return best;
}

Fit Rehearsal::fit(std::uint64_t limit, const Report& report,
                   const std::vector<Device>& gpus) const {
  Fit fit{limit, {.bytes = inventory_.download_bytes.value_or(report.total_bytes)}};
  std::vector<Step> taken;
  for (const Step& step : steps_for(report, gpus)) {
    if (fit.fits()) break;
    taken.push_back(step);
    const Attempt tried = attempt(cut_of(taken));
    if (tried.bytes < fit.best.bytes) {
      fit.best = tried;
    } else {
      taken.pop_back();
    }
  }
  // A GPU is worth more than the steps before its own, so those that remain are given up last.
  if (fit.fits() && !fit.best.cut.gpus.empty() && !fit.best.cut.compress &&
      !fit.best.cut.host_picked && fit.best.cut.drops.empty())
    fit.best = with_more_gpus(fit.best, limit);
  for (const auto flag : {&slim::Options::strip_host, &slim::Options::strip_debug}) {
    slim::Options cut = fit.best.cut;
    if (!fit.fits() || !std::exchange(cut.*flag, false) || flags_of(cut).empty()) continue;
    if (const Attempt tried = attempt(cut); tried.bytes <= limit) fit.best = tried;
  }
  if (!flags_of(fit.best.cut).empty()) fit.command = command_for(inventory_.artifact, fit.best.cut);
  fit.costs = costs_of(fit.best.cut, Costs({&inventory_}, {}, catalog_), report);
  return fit;
}

std::string command_for(const std::string& input, const slim::Options& cut) {
  std::string_view output = is_folder(input) ? "--in-place" : "-o slim/";
  if (is_remote_image(input)) {
    output = "-o slim.tar";
  } else if (!exists(input) || is_pipe(input)) {
    return {};
  }
  return fmt::format("gpuship slim {} {} {}",
                     shell_word(input.starts_with('-') ? "./" + input : input), output,
                     flags_of(cut));
}

}  // namespace gpuship::size
