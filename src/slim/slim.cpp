#include "slim/slim.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/new_file.h"
#include "base/text.h"
#include "slim/judge.h"
#include "slim/package.h"
#include "slim/records.h"

namespace gpuship::slim {
namespace {

using Kind = Destination::Kind;

struct Job {
  std::string path;
  std::string scanned_as;  // a file with several names was scanned under one
  std::string output;
  std::vector<FileChange> changes;
  std::uint64_t saved = 0;
  bool changed = false;
};

class Slimmer {
 public:
  Slimmer(const Inventory& inventory, Kind kind, const Options& options,
          const catalog::Catalog& catalog, ThreadPool& pool, Progress& progress)
      : inventory_(inventory),
        kind_(kind),
        options_(options),
        catalog_(catalog),
        pool_(pool),
        progress_(progress),
        contents_(contents_of(inventory, options)) {}

  std::vector<Job> slim_one(const std::string& output) {
    std::vector<Job> jobs = {{inventory_.artifact, inventory_.artifact, output}};
    run(jobs.front());
    if (kind_ == Kind::in_place) revise_records(output, true, {{output, jobs.front().changed}});
    return jobs;
  }

  std::vector<Job> slim_folder(const std::string& output) {
    using Identity = std::pair<std::uint64_t, std::uint64_t>;
    std::map<Identity, std::string> scanned_names;
    std::set<Identity> found;
    for (const std::string& path : contents_.with_gpu_code) {
      if (const auto status = status_of(path)) scanned_names[status->identity] = path;
    }
    std::vector<Job> jobs;
    const std::string& root = inventory_.artifact;
    for (const std::string& path : list_names(root, true)) {
      const std::string place = fmt::format("{}/{}", output, inside(root, path));
      const auto status = is_link(path) ? std::nullopt : status_of(path);
      const auto scanned = status ? scanned_names.find(status->identity) : scanned_names.end();
      if (scanned != scanned_names.end()) {
        jobs.push_back({path, scanned->second, place});
        found.insert(scanned->first);
      } else if (kind_ == Kind::copy) {
        copy_entry(path, place);
      }
    }
    pool_.for_each(jobs.size(), [&](std::size_t index) { run(jobs[index]); });
    std::map<std::string, bool> files;
    for (const Job& job : jobs) files[job.output] = job.changed;
    if (kind_ != Kind::dry_run) revise_records(output, kind_ == Kind::in_place, files);

    std::erase_if(scanned_names, [&](const auto& entry) { return found.contains(entry.first); });
    for (const auto& [identity, path] : scanned_names)
      jobs.push_back({path,
                      path,
                      "",
                      {{.path = path,
                        .left_because = "it is reached through a link that leaves the folder"}}});
    return jobs;
  }

 private:
  void run(Job& job) {
    try {
      rewrite(job);
    } catch (const BudgetError& error) {
      throw CommandError("{}: {}", job.path, error.what());
    }
  }

  void rewrite(Job& job) {
    progress_.start_file(job.path);
    const Buffer file = at_place([&] { return job.path; }, [&] { return map_file(job.path); });
    const std::uint64_t size = file.bytes().size();
    if (contents_.unneeded.contains(job.path)) {
      if (kind_ == Kind::in_place) remove_file(job.output);
      job = {job.path, job.scanned_as, job.output, {{job.path, size}}, size, true};
      return;
    }
    // Each image is decoded to be rewritten, and twice more to be compared.
    Limits limits = options_.limits;
    limits.ratio = std::max(limits.ratio, limits.ratio * 8);
    limits.entries = std::max(limits.entries, limits.entries * 8);
    Budget budget(limits, size);
    Spool spool;
    std::optional<NewFile> written;
    const Store store = [&](const Splice& content) {
      return kind_ == Kind::dry_run ? content.joined(workspace_)
                                    : written.emplace(job.output, content).read_back();
    };
    const auto slimmed = slim_file(
        job.scanned_as, file, store, contents_, job.changes,
        {options_, catalog_, {pool_, workspace_, budget, progress_}, spool, *inventory_.names});
    job.changed = slimmed.has_value();
    if (slimmed) job.saved = size - slimmed->bytes().size();
    if (kind_ == Kind::dry_run || (kind_ == Kind::in_place && !slimmed)) return;
    NewFile& result = slimmed && written ? *written : written.emplace(job.output, Splice(file));
    result.take_permissions_of(job.path);
    result.take_time_of(job.path);
    result.commit(kind_ == Kind::in_place);
  }

  const Inventory& inventory_;
  Kind kind_;
  const Options& options_;
  const catalog::Catalog& catalog_;
  ThreadPool& pool_;
  Progress& progress_;
  const Contents contents_;
  Workspace workspace_;
};

std::string output_for(const std::string& input, const Destination& destination) {
  if (destination.kind != Kind::copy)
    return is_link(input) && is_file(input) ? real_path(input) : input;
  std::string output = destination.path;
  if (!is_folder(input) && (is_folder(output) || output.ends_with('/')))
    output = normal_path(fmt::format("{}/{}", output, input.substr(input.rfind('/') + 1)));
  std::string existing = output;
  while (real_path(existing).empty() && contains(existing, "/"))
    existing.resize(std::max<std::size_t>(existing.rfind('/'), 1));
  const std::string place = real_path(real_path(existing).empty() ? "." : existing);
  if ((place + "/").starts_with(real_path(input) + "/"))
    throw CommandError("{} is the input, or is inside it; --in-place changes the input", output);
  return output;
}

}  // namespace

Report slim(const Inventory& inventory, const Destination& destination, const Options& options,
            const catalog::Catalog& catalog, ThreadPool& pool, Progress& progress) {
  const check::ArtifactReport before = judge_input(inventory, options, catalog);
  const std::string output = output_for(inventory.artifact, destination);
  Slimmer slimmer(inventory, destination.kind, options, catalog, pool, progress);
  std::vector<Job> jobs;
  if (!is_folder(inventory.artifact)) {
    jobs = slimmer.slim_one(output);
  } else if (destination.kind == Kind::copy) {
    NewFolder folder(output);
    jobs = slimmer.slim_folder(folder.scratch());
    folder.commit();
  } else {
    jobs = slimmer.slim_folder(output);
  }
  Report report{.input = inventory.artifact,
                .output = destination.kind == Kind::dry_run ? "" : output,
                .before = inventory.download_bytes.value_or(installed_bytes(inventory))};
  report.after = report.before;
  for (Job& job : jobs) {
    if (job.path != job.scanned_as) continue;
    report.after -= job.saved;
    std::ranges::move(job.changes, std::back_inserter(report.files));
  }
  judge_result(inventory, before, catalog, report);
  return report;
}

}  // namespace gpuship::slim
