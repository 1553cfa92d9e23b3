#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/new_file.h"
#include "commands/slim/package.h"
#include "commands/slim/report.h"

// The work on the files on disk, up to the moment before any is given its name.
namespace gpuship::slim {

// One file, however many names it has.
struct Job {
  std::vector<std::string> names;  // the first is the one that the scan gave it
  std::vector<FileChange> changes;
  std::unique_ptr<NewFile> staged;  // null in a dry run, and if it stays as it is
  std::uint64_t saved = 0;
  bool changed = false;
  bool removed = false;
};

// For each file of a folder that has GPU code. One that slimming cannot reach has no names, and a
// change that says why.
std::vector<Job> jobs_in(const std::string& folder, const std::vector<std::string>& paths,
                         const Contents& contents);

class JobRunner {
 public:
  // Writes a result to the disk, or returns null in a dry run.
  using Stage = std::function<std::unique_ptr<NewFile>(const Splice&)>;

  JobRunner(const Inventory& inventory, const Options& options, const catalog::Catalog& catalog,
            ThreadPool& pool, Progress& progress);

  const Contents& contents() const { return contents_; }
  // Safe to call from several threads. Throws CommandError.
  void run(Job& job, const Buffer& file, const Stage& stage);

 private:
  NamePool& names_;
  const Options& options_;
  const catalog::Catalog& catalog_;
  ThreadPool& pool_;
  Progress& progress_;
  const Contents contents_;
  Workspace workspace_;
};

}  // namespace gpuship::slim
