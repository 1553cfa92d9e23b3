#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/new_file.h"
#include "slim/package.h"
#include "slim/plan.h"
#include "slim/report.h"

// The work on the files on disk, up to the moment before any is given its name.
namespace gpuship::slim {

// One file, however many names it has.
struct Job {
  std::vector<std::string> names;  // the first is the one that the scan gave it
  std::vector<FileChange> changes;
  std::unique_ptr<NewFile> staged;  // null in a dry run, and if it stays as it is
  std::uint64_t saved = 0;
  bool changed = false;
  std::optional<Buffer> result;      // in a dry run, if it is wanted
  std::optional<std::size_t> first;  // the job of the file that it becomes a link to
};

class JobRunner {
 public:
  // Writes a result to the disk, or returns null in a dry run.
  using Stage = std::function<std::unique_ptr<NewFile>(const Splice&)>;

  JobRunner(const Inventory& inventory, const Options& options, const catalog::Catalog& catalog,
            ThreadPool& pool, Progress& progress);

  const Plan& plan() const { return plan_; }
  // Safe to call from several threads. Throws CommandError.
  void run(Job& job, const Buffer& file, const Stage& stage, bool keeps_result);
  // For other work on an input of that size.
  void with_context(const std::string& path, std::uint64_t size,
                    const std::function<void(const Context&)>& work);

 private:
  NamePool& names_;
  const Options& options_;
  const catalog::Catalog& catalog_;
  ThreadPool& pool_;
  Progress& progress_;
  const Plan plan_;
  Workspace workspace_;
};

}  // namespace gpuship::slim
