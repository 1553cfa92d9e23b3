#include "slim/slim.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/interruption.h"
#include "base/nested_path.h"
#include "base/new_folder.h"
#include "base/temporary_name.h"
#include "base/tree.h"
#include "slim/folder.h"
#include "slim/judge.h"
#include "slim/kernel_data.h"
#include "slim/layout.h"
#include "slim/records.h"
#include "slim/variant.h"

namespace gpuship::slim {
namespace {

using Kind = Request::Kind;

bool names_a_folder(const std::string& output) {
  return output.ends_with('/') || is_folder(resolved_path(output));
}

std::string output_file(const std::string& input, const std::string& output) {
  if (!names_a_folder(output)) return output;
  if (is_pipe(input)) throw CommandError("a piped input has no name, so -o must name a file");
  if (!exists(input) && input.starts_with("docker:"))
    throw CommandError("an image from a registry is saved as a tar, so -o must name a file");
  return fmt::format("{}{}{}", output, output.ends_with('/') ? "" : "/",
                     input.substr(input.rfind('/') + 1));
}

class Slimmer {
 public:
  Slimmer(const Inventory& inventory, const Request& request, const Options& options,
          const catalog::Catalog& catalog, ThreadPool& pool, Progress& progress)
      : inventory_(inventory),
        input_(inventory.artifact),
        request_(request),
        options_(options),
        catalog_(catalog),
        pool_(pool),
        before_(judge_input(inventory, options, catalog)),
        runner_(inventory, options, catalog, pool, progress) {}

  Report copy_file(const Outputs& outputs) {
    const std::string output = output_file(input_, request_.output);
    const Destination destination = outputs.file(output);
    remove_abandoned_temporaries(normal_path(destination.path() + "/.."), false);
    const Buffer file = request_.piped ? *request_.piped : content_of(input_);
    Job& job = jobs_.emplace_back(Job{{input_}});
    runner_.run(
        job, file, [&](const Splice& content) { return destination.stage(content); }, false);
    Report report = judge(jobs_);
    if (!is_worth_writing(report, jobs_)) return report;

    if (!job.staged) job.staged = destination.stage(Splice(file));
    report.replaced = destination.is_taken() && content_of(destination.path()).bytes().text() !=
                                                    job.staged->read_back().bytes().text();
    // The user named the folder, and may not have thought of what is in it.
    if (report.replaced && output != request_.output && !request_.force)
      throw CommandError("{} is there already, and differs; --force replaces it", output);
    if (!request_.piped) keep_attributes(job);
    destination.commit(*job.staged);
    report.output = output;
    return report;
  }

  Report copy_folder(const Outputs& outputs) {
    const std::string output = outputs.folder(request_.output);
    remove_abandoned_temporaries(normal_path(output + "/.."), false);
    NewFolder folder(output, input_);
    const auto place_of = [&](const std::string& path) { return folder.place_of(path); };
    FolderWork work(input_, runner_, pool_);
    work.stage(place_of, false);
    Report report = judge(work.jobs());
    if (!is_worth_writing(report, work.jobs())) return report;

    revise(folder.scratch(), work.commit(place_of, [&](const std::string& path) {
      stop_if_interrupted();
      folder.copy(path);
    }));
    folder.commit();
    report.output = request_.output;
    return report;
  }

  // In these two, a dry run does the same up to the renames.
  Report file_in_place() {
    const Buffer file = request_.piped ? *request_.piped : content_of(input_);
    Job& job = jobs_.emplace_back(Job{{input_}});
    runner_.run(
        job, file,
        [&](const Splice& content) {
          return is_dry() ? nullptr : std::make_unique<NewFile>(real_path(input_), content);
        },
        request_.take != nullptr);
    if (job.staged) keep_attributes(job);
    Report report = judge(jobs_);
    if (request_.take) request_.take(job.result.value_or(file));
    if (!may_replace(report, jobs_)) return report;
    if (job.staged) job.staged->commit(true);
    revise(real_path(input_), {{real_path(input_), job.changed ? Fate::changed : Fate::kept}});
    report.output = input_;
    return report;
  }

  Report folder_in_place() {
    const FolderWork::PlaceOf same = [](const std::string& path) { return path; };
    FolderWork work(input_, runner_, pool_);
    work.stage(is_dry() ? nullptr : same, true);
    Report report = judge(work.jobs());
    if (!may_replace(report, work.jobs())) return report;
    stop_if_interrupted();
    // The lists come before the removals, which a second run then still finds to do.
    revise(real_path(input_), work.commit(same, [](const std::string& /*path*/) {}));
    work.remove();
    report.output = input_;
    return report;
  }

  // An OCI layout, or an unpacked `docker save`.
  Report layout(const std::string& name, const Outputs& outputs) {
    std::optional<NewFolder> copy;
    if (request_.kind == Kind::copy) {
      const std::string output = outputs.folder(request_.output);
      remove_abandoned_temporaries(normal_path(output + "/.."), false);
      copy.emplace(output, input_);
    }
    const SavedImage old = read_layout(input_);
    SavedImage saved = old;
    Job& job = jobs_.emplace_back();
    runner_.with_context(input_, bytes_of(old), [&](const Context& context) {
      Outcome outcome;
      job.changed = at_place([&] { return input_; },
                             [&] { return slim_image(name, saved, outcome, context); });
      job.changes = std::move(outcome.changes);
    });
    job.saved = bytes_of(old) - bytes_of(saved);
    Report report = judge(jobs_, bytes_of(old));
    if (copy ? !is_worth_writing(report, jobs_) : !may_replace(report, jobs_)) return report;
    write_layout(saved, old, input_, copy ? copy->scratch() : input_);
    if (copy) copy->commit();
    report.output = copy ? request_.output : input_;
    return report;
  }

 private:
  bool is_dry() const { return request_.kind == Kind::dry_run; }

  void revise(const std::string& root, const std::map<std::string, Fate>& files) const {
    revise_records(root, request_.kind == Kind::in_place, files, [&](const std::string& path) {
      return is_data_for_other_chips(path, options_.gpus);
    });
  }

  Report judge(std::vector<Job>& jobs, std::optional<std::uint64_t> packed_bytes = std::nullopt) {
    if (!packed_bytes) packed_bytes = inventory_.download_bytes;
    Report report{.input = input_,
                  .dry_run = is_dry(),
                  .before = packed_bytes.value_or(installed_bytes(inventory_))};
    report.after = report.before;
    for (Job& job : jobs) {
      report.after -= job.saved;
      std::ranges::move(job.changes, std::back_inserter(report.files));
    }
    judge_result(inventory_, before_, runner_.plan(), catalog_, report);
    // The libraries of a package in a folder are not among the folder's files.
    if (!packed_bytes) report.installed_after = report.after;
    return report;
  }

  // Not if nothing changed and a file could not be slimmed: the copy would pass for a result.
  static bool is_worth_writing(const Report& report, const std::vector<Job>& jobs) {
    return std::ranges::any_of(jobs, &Job::changed) ||
           std::ranges::none_of(report.findings, [](const Finding& finding) {
             return finding.code == FindingCode::not_slimmed && leaves_job_undone(finding);
           });
  }

  bool may_replace(const Report& report, const std::vector<Job>& jobs) const {
    return !is_dry() && is_worth_writing(report, jobs) &&
           (!request_.strict || report.findings.empty());
  }

  const Inventory& inventory_;
  const std::string& input_;
  const Request& request_;
  const Options& options_;
  const catalog::Catalog& catalog_;
  ThreadPool& pool_;
  const compat::Verdicts before_;
  JobRunner runner_;
  std::vector<Job> jobs_;
};

}  // namespace

void refuse_bad_output(const std::string& input, const Request& request, const Outputs& outputs) {
  if (request.kind == Kind::in_place && is_pipe(input))
    throw CommandError("a pipe cannot be changed in place");
  if (request.kind != Kind::copy) return;
  try {
    if (is_folder(input)) {
      outputs.folder(request.output);
    } else {
      outputs.file(output_file(input, request.output));
    }
  } catch (const CommandError& error) {
    throw CommandError("{}; name another output, or use --in-place", error.what());
  }
}

scan::Options scan_options_for(const Options& options) {
  return {
      .limits = options.limits, .find_opened_libraries = !options.drops.empty(), .for_sizes = true};
}

Report slim(const Inventory& inventory, const Request& request, const Outputs& outputs,
            const Options& options, const catalog::Catalog& catalog, ThreadPool& pool,
            Progress& progress) {
  Options widened = options;
  if (std::ranges::any_of(inventory.packages,
                          [](const Package& each) { return each.variant.has_value(); }))
    widened.gpus = with_implied_gpus(options.gpus, inventory, catalog);
  // It outlives the slimmer, whose staged files must go before a signal ends the process.
  std::optional<DeferredInterruption> interruption;
  const std::string& input = inventory.artifact;
  if (is_folder(input)) interruption.emplace();
  Slimmer slimmer(inventory, request, widened, catalog, pool, progress);
  const bool copies = request.kind == Kind::copy;
  if (!is_folder(input)) return copies ? slimmer.copy_file(outputs) : slimmer.file_in_place();
  if (const auto name = layout_name(inventory)) return slimmer.layout(*name, outputs);
  return copies ? slimmer.copy_folder(outputs) : slimmer.folder_in_place();
}

}  // namespace gpuship::slim
