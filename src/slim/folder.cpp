#include "slim/folder.h"

#include <algorithm>

#include "base/attributes.h"
#include "base/error.h"
#include "base/files.h"
#include "base/interruption.h"
#include "base/nested_path.h"
#include "slim/duplicates.h"
#include "source/source.h"

namespace gpuship::slim {

Buffer content_of(const std::string& path) {
  return at_place([&] { return path; }, [&] { return source::read_file(path); });
}

void keep_attributes(const Job& job) {
  job.staged->take_attributes_of(job.names.front());
  job.staged->take_times_of(job.names.front());
}

FolderWork::FolderWork(const std::string& folder, JobRunner& runner, ThreadPool& pool)
    : folder_(folder),
      runner_(runner),
      plan_(runner.plan()),
      pool_(pool),
      paths_(list_names(folder, true)) {
  choose_removals();
  make_jobs();
}

void FolderWork::choose_removals() {
  std::set<std::string> dropped;  // by their real paths
  std::vector<std::string> links;
  for (const std::string& path : paths_) {
    const std::string_view name = NestedPath(path).inside(folder_);
    const bool drops = plan_.drops(name);
    if (is_link(path)) {
      if (drops) plan_.refuse_if_linked(name);
      drops ? void(removed_.insert(path)) : links.push_back(path);
    } else if (plan_.removes_folder(path, name) && is_folder(path)) {
      removed_folders_.insert(path);
    } else if (drops || plan_.is_unneeded(path)) {
      removed_.insert(path);
      if (drops) dropped.insert(real_path(path));
    }
  }
  for (const std::string& link : links) {
    if (!dropped.empty() && dropped.contains(real_path(link))) removed_.insert(link);
  }
  for (const std::string& path : paths_) {
    if (removed_folders_.empty() || removed_.contains(path) || removed_folders_.contains(path))
      continue;
    for (std::size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1))
      removed_folders_.erase(path.substr(0, end));
  }
}

void FolderWork::make_jobs() {
  std::map<FileIdentity, std::vector<std::string>> names;
  std::map<FileIdentity, FileChange> removals;
  for (const std::string& path : paths_) {
    const auto status = is_file(path) && !is_link(path) ? status_of(path) : std::nullopt;
    if (status && !removed_.contains(path)) names[status->identity].push_back(path);
    if (status && removed_.contains(path))
      removals.try_emplace(status->identity, FileChange::removal(path, status->bytes));
  }
  std::set<std::string> wanted(plan_.to_open().begin(), plan_.to_open().end());
  wanted.insert(plan_.linkable().begin(), plan_.linkable().end());
  for (const std::string& path : wanted) {
    const auto status = status_of(path);
    if (!status || removed_.contains(path)) continue;
    Job job{names[status->identity]};
    if (const auto own = std::ranges::find(job.names, path); own != job.names.end()) {
      std::iter_swap(job.names.begin(), own);
      jobs_.push_back(std::move(job));
    } else if (plan_.has_code_to_cut(path)) {
      jobs_.push_back(
          {.changes = {FileChange::left(
               path, 0,
               is_folder(path) ? "it is a container image; name it as the input"
                               : "it is reached through a link that leaves " + folder_)}});
    }
  }
  Job gone{.changed = !removed_.empty()};
  for (auto& [identity, change] : removals) {
    // A name that stays keeps the bytes.
    if (!names[identity].empty()) change.before = 0;
    gone.saved += change.before;
    gone.changes.push_back(std::move(change));
  }
  std::ranges::sort(gone.changes, {}, &FileChange::path);
  jobs_.push_back(std::move(gone));
}

void FolderWork::stage(const PlaceOf& place_of, bool durable) {
  pool_.for_each(jobs_.size(), [&](std::size_t index) {
    stop_if_interrupted();
    Job& job = jobs_[index];
    if (job.names.empty() || !plan_.to_open().contains(job.names.front())) return;
    const std::string& path = job.names.front();
    runner_.run(
        job, content_of(path),
        [&](const Splice& content) {
          return place_of ? std::make_unique<NewFile>(place_of(path), content) : nullptr;
        },
        false);
    if (!job.staged) return;
    keep_attributes(job);
    job.staged->set_aside(durable);
  });
  find_duplicates();
}

// A dry run has no results to compare, and files that were the same have stayed so.
void FolderWork::find_duplicates() {
  Duplicates duplicates;
  for (std::size_t index = 0; index < jobs_.size(); ++index) {
    Job& job = jobs_[index];
    if (job.names.empty() || !plan_.linkable().contains(job.names.front())) continue;
    const std::string& path = job.names.front();
    const std::uint64_t size = status_of(path).value_or(FileStatus()).bytes;
    job.first = duplicates.add(
        index, size - job.saved,
        [&job] { return job.staged ? job.staged->read_back() : content_of(job.names.front()); },
        [&](std::size_t other) {
          const std::string& first = jobs_[other].names.front();
          return plan_.may_link(path, first) && have_same_attributes(path, first);
        });
    if (!job.first) continue;
    note_link(path, size, jobs_[*job.first].names.front(), job.changes);
    job.staged.reset();
    job.saved = size;
    job.changed = true;
  }
}

std::map<std::string, Fate> FolderWork::commit(
    const PlaceOf& place_of, const std::function<void(const std::string&)>& copy) {
  std::map<std::string, Fate> fates;
  for (const std::string& path : removed_) fates[place_of(path)] = Fate::removed;
  for (Job& job : jobs_) {
    if (job.staged) job.staged->commit();
    if (job.names.empty() || (!job.changed && !plan_.to_open().contains(job.names.front())))
      continue;
    for (const std::string& name : job.names)
      fates[place_of(name)] = job.changed ? Fate::changed : Fate::kept;
  }
  for (const std::string& path : paths_) {
    const auto fate = fates.find(place_of(path));
    if ((fate == fates.end() || fate->second == Fate::kept) && !removed_folders_.contains(path))
      copy(path);
  }
  for (const Job& job : jobs_) {
    if (!job.changed || job.names.empty()) continue;
    const std::string& first = job.first ? jobs_[*job.first].names.front() : job.names.front();
    for (const std::string& name : job.names) {
      if (name != first) replace_with_hard_link(place_of(name), place_of(first));
    }
  }
  return fates;
}

void FolderWork::remove() const {
  // Links first: once their file is gone, a second run could not tell that they led to it.
  for (const bool links : {true, false}) {
    for (const std::string& path : removed_) {
      if (links ? is_link(path) : status_of(path).has_value()) remove_file(path);
    }
  }
  for (const std::string& folder : removed_folders_) remove_empty_folder(folder);
}

}  // namespace gpuship::slim
