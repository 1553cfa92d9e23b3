#include "commands/slim/jobs.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/files.h"

namespace gpuship::slim {

std::vector<Job> jobs_in(const std::string& folder, const std::vector<std::string>& paths,
                         const Contents& contents) {
  std::map<FileIdentity, std::vector<std::string>> names;
  for (const std::string& path : paths) {
    if (const auto status = is_file(path) && !is_link(path) ? status_of(path) : std::nullopt)
      names[status->identity].push_back(path);
  }
  std::vector<Job> jobs;
  for (const std::string& path : contents.with_gpu_code) {
    const auto status = status_of(path);
    if (!status) continue;
    Job& job = jobs.emplace_back(Job{std::move(names[status->identity])});
    if (const auto own = std::ranges::find(job.names, path); own != job.names.end()) {
      std::iter_swap(job.names.begin(), own);
      // Its other names may be meant for other chips.
      if (contents.unneeded.contains(path)) job.names.resize(1);
      continue;
    }
    job.names.clear();
    job.changes = {{.path = path,
                    .left_because = is_folder(path)
                                        ? "container images are not rewritten"
                                        : "it is reached through a link that leaves " + folder}};
  }
  return jobs;
}

JobRunner::JobRunner(const Inventory& inventory, const Options& options,
                     const catalog::Catalog& catalog, ThreadPool& pool, Progress& progress)
    : names_(*inventory.names),
      options_(options),
      catalog_(catalog),
      pool_(pool),
      progress_(progress),
      contents_(contents_of(inventory, options)) {}

void JobRunner::run(Job& job, const Buffer& file, const Stage& stage) {
  const std::string& path = job.names.front();
  const std::uint64_t size = file.bytes().size();
  progress_.start_file(path);
  if (contents_.unneeded.contains(path)) {
    job.changes = {{path, size}};
    job.saved = size;
    job.changed = job.removed = true;
    return;
  }
  // Each image is decoded to be rewritten, and twice more to be compared.
  Limits limits = options_.limits;
  limits.ratio = std::max(limits.ratio, limits.ratio * 8);
  limits.entries = std::max(limits.entries, limits.entries * 8);
  Budget budget(limits, size);
  Spool spool;
  const Store store = [&](const Splice& content) {
    job.staged = stage(content);
    return job.staged ? job.staged->read_back() : content.joined(workspace_);
  };
  try {
    const auto slimmed =
        slim_file(path, file, store, contents_, job.changes,
                  {options_, catalog_, {pool_, workspace_, budget, progress_}, spool, names_});
    job.changed = slimmed.has_value();
    if (slimmed) job.saved = size - slimmed->bytes().size();
  } catch (const BudgetError& error) {
    throw CommandError("{}: {}", path, error.what());
  }
  if (!job.changed) job.staged.reset();
}

}  // namespace gpuship::slim
