#include "slim/jobs.h"

#include <algorithm>

#include "base/error.h"

namespace gpuship::slim {

JobRunner::JobRunner(const Inventory& inventory, const Options& options,
                     const catalog::Catalog& catalog, ThreadPool& pool, Progress& progress)
    : names_(*inventory.names),
      options_(options),
      catalog_(catalog),
      pool_(pool),
      progress_(progress),
      plan_(inventory, options) {}

void JobRunner::with_context(const std::string& path, std::uint64_t size,
                             const std::function<void(const Context&)>& work) {
  progress_.start_file(path);
  // Each image is decoded to be rewritten, and twice more to be compared.
  Limits limits = options_.limits;
  limits.ratio = std::max(limits.ratio, limits.ratio * 8);
  limits.entries = std::max(limits.entries, limits.entries * 8);
  Budget budget(limits, size);
  Spool spool;
  try {
    work({options_, plan_, catalog_, {pool_, workspace_, budget, progress_}, spool, names_});
  } catch (const BudgetError& error) {
    throw CommandError("{}: {}", path, error.what());
  }
}

void JobRunner::run(Job& job, const Buffer& file, const Stage& stage, bool keeps_result) {
  const std::string& path = job.names.front();
  const Store store = [&](const Splice& content) {
    job.staged = stage(content);
    return job.staged ? job.staged->read_back() : content.joined(workspace_);
  };
  with_context(path, file.bytes().size(), [&](const Context& context) {
    const auto slimmed = slim_file(path, file, store, job.changes, context);
    job.changed = slimmed.has_value();
    if (slimmed) job.saved = file.bytes().size() - slimmed->bytes().size();
    if (slimmed && keeps_result) job.result = context.spool.keep(slimmed->bytes());
  });
  if (!job.changed) job.staged.reset();
}

}  // namespace gpuship::slim
