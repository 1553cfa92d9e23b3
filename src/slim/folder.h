#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "slim/jobs.h"
#include "slim/records.h"

namespace gpuship::slim {

// The files of a folder, from what is to be done with each to the renames. All of it throws
// CommandError.
class FolderWork {
 public:
  // Where the result of a path of the input goes.
  using PlaceOf = std::function<std::string(const std::string&)>;

  FolderWork(const std::string& folder, JobRunner& runner, ThreadPool& pool);

  // Writes each result under a hidden name. Without `place_of` it writes nothing.
  void stage(const PlaceOf& place_of, bool durable);
  // After stage().
  std::vector<Job>& jobs() { return jobs_; }

  // Gives the results their names. `copy` gets each path that stays as it is.
  std::map<std::string, Fate> commit(const PlaceOf& place_of,
                                     const std::function<void(const std::string&)>& copy);
  // From the input itself.
  void remove() const;

 private:
  void choose_removals();
  void make_jobs();
  void find_duplicates();

  const std::string& folder_;
  JobRunner& runner_;
  const Plan& plan_;
  ThreadPool& pool_;
  const std::vector<std::string> paths_;
  std::set<std::string> removed_;
  std::set<std::string, std::greater<>> removed_folders_;
  std::vector<Job> jobs_;
};

// Names the path in its error.
Buffer content_of(const std::string& path);

// Of the file that it stands for.
void keep_attributes(const Job& job);

}  // namespace gpuship::slim
