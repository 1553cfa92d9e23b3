#include "compat/load_problems.h"

#include <algorithm>

#include "base/text.h"

namespace gpuship::compat {
namespace {

using loader::Fault;

// Faults of one file that can share a cause.
int class_of(const Fault& fault) {
  if (fault.kind == Fault::Kind::by_hand) return 3;
  if (fault.kind == Fault::Kind::off_path) return 2;
  return fault.deferred ? 1 : 0;
}

// What siblings for several versions of CUDA, FFmpeg or a framework have in common.
std::string without_digits(std::string path) {
  std::erase_if(path, is_digit);
  return path;
}

bool is_of_wrong_library(const LoadProblem& problem) {
  return problem.supplier != nullptr && std::ranges::any_of(problem.faults, [](const Fault* fault) {
           return fault->kind == Fault::Kind::undefined;
         });
}

// A way into its package, as opposed to a plugin or a tool.
bool is_entry(const Loadable& file) {
  return !file.is_program &&
         (file.use.kind != PythonUse::Kind::none || file.symbols->is_python_module);
}

// A module's name in a string may be only a word.
bool is_loaded_at_import(const Loadable& file) {
  return file.use.kind == PythonUse::Kind::at_import &&
         (!file.use.by_name || !file.symbols->is_python_module);
}

}  // namespace

LoadProblems::LoadProblems(const loader::Loading& loading, const Installation& installation) {
  diagnose_all(loading, installation);
  give_stakes(loading, installation);
}

void LoadProblems::diagnose_all(const loader::Loading& loading, const Installation& installation) {
  struct Group {
    std::set<const Fault*> faults;
    std::set<const Package*> users;
    std::set<std::string_view> paths;
  };
  std::map<std::pair<std::string_view, int>, Group> groups;
  for (const auto& [path, file] : loading.files) {
    // A report may be on one of an input's platforms.
    if (installation.links.file_at(path) == nullptr) continue;
    for (const std::size_t index : file.faults) {
      const Fault& fault = loading.faults[index];
      Group& group = groups[{fault.file, class_of(fault)}];
      group.faults.insert(&fault);
      group.users.insert(installation.owners.of(path));
      group.paths.insert(path);
    }
  }
  problems_.reserve(groups.size());
  for (const auto& [key, group] : groups) {
    problems_.push_back(
        diagnose({group.faults.begin(), group.faults.end()}, group.users, installation));
    for (const std::string_view path : group.paths) {
      Stopped& file = files_.try_emplace(path, Stopped{path}).first->second;
      file.problems.push_back(&problems_.back());
    }
  }
  for (auto& [path, file] : files_) {
    // What it links fails before it is looked at itself.
    std::ranges::stable_sort(file.problems, {}, [&file](const LoadProblem* problem) {
      return std::tuple(problem->effect, problem->file() == file.path, problem->cause.kind);
    });
  }
}

void LoadProblems::give_stakes(const loader::Loading& loading, const Installation& installation) {
  std::set<std::string> loading_siblings;
  for (const auto& [path, loaded] : loading.files) {
    const auto stopped = files_.find(path);
    if (stopped != files_.end() &&
        stopped->second.problems.front()->effect != LoadProblem::Effect::remarkable)
      continue;
    loading_siblings.insert(without_digits(path));
    const Loadable* file = installation.links.file_at(path);
    if (file != nullptr && is_entry(*file)) with_way_in_.insert(installation.owners.of(path));
  }
  for (auto& [path, stopped] : files_) {
    const loader::LoadedFile& loaded = loading.files.find(path)->second;
    const Loadable& file = *installation.links.file_at(path);
    const Package* package = installation.owners.of(path);
    const bool is_imported = file.use.kind >= PythonUse::Kind::plain && !file.use.by_name;
    const bool is_python = package != nullptr && package->kind == Package::Kind::python;
    stopped.at_import = is_loaded_at_import(file);
    if (!loaded.is_root || (!is_imported && loading_siblings.contains(without_digits(file.path))))
      continue;
    const bool is_guarded =
        file.use.kind != PythonUse::Kind::none && file.use.kind < PythonUse::Kind::plain;
    // Being loaded lazily is no excuse for a package's only way to the GPU.
    const bool is_only_way = is_entry(file) && package != nullptr &&
                             !with_way_in_.contains(package) && (loaded.uses_gpu || !is_guarded);
    // A package may mean to go without a library, and never to have the wrong one.
    const bool is_mismatch =
        is_imported && loaded.uses_gpu && is_of_wrong_library(*stopped.problems.front());
    if (stopped.at_import || is_mismatch || is_only_way ||
        path == installation.inventory.artifact) {
      stopped.stake = Stake::needed;
      stopped.stops_package = stopped.at_import || !with_way_in_.contains(package);
    } else if (is_entry(file) ? loaded.uses_gpu || is_imported : file.is_program && !is_python) {
      stopped.stake = Stake::optional;
    }
  }
}

const LoadProblem* LoadProblems::of_file(std::string_view path) const {
  const auto found = files_.find(path);
  if (found == files_.end()) return nullptr;
  const LoadProblem* gravest = found->second.problems.front();
  return gravest->effect <= LoadProblem::Effect::may_stop ? gravest : nullptr;
}

}  // namespace gpuship::compat
