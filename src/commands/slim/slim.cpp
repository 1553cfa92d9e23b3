#include "commands/slim/slim.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/interruption.h"
#include "base/new_folder.h"
#include "base/temporary_name.h"
#include "base/tree.h"
#include "commands/slim/jobs.h"
#include "commands/slim/judge.h"
#include "commands/slim/kernel_data.h"
#include "commands/slim/records.h"
#include "source/source.h"

namespace gpuship::slim {
namespace {

using Kind = Request::Kind;

bool names_a_folder(const std::string& output) {
  return output.ends_with('/') || is_folder(resolved_path(output));
}

std::string output_file(const std::string& input, const std::string& output) {
  if (!names_a_folder(output)) return output;
  if (is_pipe(input)) throw CommandError("a piped input has no name, so -o must name a file");
  return fmt::format("{}{}{}", output, output.ends_with('/') ? "" : "/",
                     input.substr(input.rfind('/') + 1));
}

Buffer content_of(const std::string& path) {
  return at_place([&] { return path; }, [&] { return source::read_file(path); });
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
    runner_.run(job, file, [&](const Splice& content) { return destination.stage(content); });
    Report report = judge();
    if (!is_worth_writing(report)) return report;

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
    const std::vector<std::string> paths = list_names(input_, true);
    jobs_ = jobs_in(input_, paths, runner_.contents());
    run_jobs([&](const std::string& path) { return folder.place_of(path); });
    Report report = judge();
    if (!is_worth_writing(report)) return report;

    const std::map<std::string, bool> files =
        commit_jobs([&](const std::string& path) { return folder.place_of(path); });
    for (const std::string& path : paths) {
      stop_if_interrupted();
      const auto file = files.find(folder.place_of(path));
      if (file == files.end() || !file->second) folder.copy(path);
    }
    revise(folder.scratch(), files);
    folder.commit();
    report.output = request_.output;
    return report;
  }

  // A dry run does the same, up to the renames.
  Report in_place() {
    const bool folder = is_folder(input_);
    if (folder) {
      jobs_ = jobs_in(input_, list_names(input_, true), runner_.contents());
    } else {
      jobs_.push_back({{input_}});
    }
    const auto place_of = [&](const std::string& path) { return folder ? path : real_path(path); };
    run_jobs(place_of);
    Report report = judge();
    report.dry_run = request_.kind == Kind::dry_run;
    if (report.dry_run || !is_worth_writing(report) ||
        (request_.strict && !report.findings.empty()))
      return report;
    stop_if_interrupted();
    revise(real_path(input_), commit_jobs(place_of));
    report.output = input_;
    return report;
  }

 private:
  using PlaceOf = std::function<std::string(const std::string&)>;

  static void keep_attributes(const Job& job) {
    job.staged->take_attributes_of(job.names.front());
    job.staged->take_times_of(job.names.front());
  }

  void run_jobs(const PlaceOf& place_of) {
    pool_.for_each(jobs_.size(), [&](std::size_t index) {
      stop_if_interrupted();
      Job& job = jobs_[index];
      if (job.names.empty()) return;
      const std::string& path = job.names.front();
      runner_.run(job, request_.piped ? *request_.piped : content_of(path),
                  [&](const Splice& content) {
                    return request_.kind == Kind::dry_run
                               ? nullptr
                               : std::make_unique<NewFile>(place_of(path), content);
                  });
      if (!job.staged) return;
      keep_attributes(job);
      job.staged->set_aside(request_.kind == Kind::in_place);
    });
  }

  // Returns each file's place, and whether it has changed or gone.
  std::map<std::string, bool> commit_jobs(const PlaceOf& place_of) {
    std::map<std::string, bool> files;
    for (Job& job : jobs_) {
      if (job.staged) job.staged->commit();
      for (const std::string& name : job.names) {
        const std::string place = place_of(name);
        files[place] = job.changed;
        if (job.removed && request_.kind == Kind::in_place) remove_file(place);
        if (job.staged && name != job.names.front())
          replace_with_hard_link(place, place_of(job.names.front()));
      }
    }
    return files;
  }

  void revise(const std::string& root, const std::map<std::string, bool>& files) const {
    revise_records(root, request_.kind == Kind::in_place, files, [&](const std::string& path) {
      return is_data_for_other_chips(path, options_.gpus);
    });
  }

  Report judge() {
    Report report{.input = input_,
                  .before = inventory_.download_bytes.value_or(installed_bytes(inventory_))};
    report.after = report.before;
    for (Job& job : jobs_) {
      report.after -= job.saved;
      std::ranges::move(job.changes, std::back_inserter(report.files));
    }
    judge_result(inventory_, before_, catalog_, report);
    return report;
  }

  // Not if nothing changed and a file could not be slimmed: the copy would pass for a result.
  bool is_worth_writing(const Report& report) const {
    return std::ranges::any_of(jobs_, &Job::changed) ||
           std::ranges::none_of(report.findings, [](const Finding& finding) {
             return finding.code == FindingCode::not_slimmed && leaves_job_undone(finding);
           });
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

Report slim(const Inventory& inventory, const Request& request, const Outputs& outputs,
            const Options& options, const catalog::Catalog& catalog, ThreadPool& pool,
            Progress& progress) {
  // It outlives the slimmer, whose staged files must go before a signal ends the process.
  std::optional<DeferredInterruption> interruption;
  const bool folder = is_folder(inventory.artifact);
  if (folder) interruption.emplace();
  Slimmer slimmer(inventory, request, options, catalog, pool, progress);
  if (request.kind != Kind::copy) return slimmer.in_place();
  return folder ? slimmer.copy_folder(outputs) : slimmer.copy_file(outputs);
}

}  // namespace gpuship::slim
