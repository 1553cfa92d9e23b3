#include "scan/scan.h"

#include <new>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "formats/amd/data_layout.h"
#include "formats/archive/image_manifest.h"
#include "scan/descend.h"
#include "scan/fill.h"
#include "scan/identify.h"
#include "scan/records.h"

namespace gpuship::scan {
namespace {

constexpr const char* kHowToNameInputs =
    "Check the path. A package on an index is named with a version, as in NAME==1.0 or "
    "\"NAME>=0\", "
    "and an image as docker://NAME.";

struct Job {
  std::size_t input = 0;
  FolderEntry entry;
  bool asked_for = false;
  Contents contents;
};

Contents remark_on(const FolderEntry& entry, Remark::Kind kind, std::string text) {
  return {.remarks = {{kind, entry.path, std::move(text)}}};
}

Contents unlisted(const FolderEntry& entry) {
  if (!entry.dangling) {
    return remark_on(entry, Remark::Kind::unreadable, "cannot be read: " + entry.error);
  }
  if (!named_like_code(entry.path)) return {};
  return remark_on(entry, Remark::Kind::dangling_link, "is a link to a file that is not there");
}

void run_jobs(std::vector<Job> jobs, const Options& options, ThreadPool& pool, Progress& progress,
              std::vector<Inventory>& inventories) {
  const auto names = options.names ? options.names : std::make_shared<NamePool>();
  const auto source =
      options.inputs ? options.inputs : std::make_shared<source::Inputs>(options.limits.file_bytes);
  Workspace workspace;
  const auto read = [&](const Job& job) {
    if (!job.entry.error.empty()) return unlisted(job.entry);
    if (options.for_verdicts && !job.asked_for && job.entry.path.ends_with(".py"))
      return Contents{.texts = {{.path = job.entry.path, .is_unread = true}}};
    try {
      const Buffer file =
          job.asked_for ? source->read(job.entry.path) : source::read_file(job.entry.path);
      Budget budget(options.limits, file.bytes().size());
      if (job.asked_for) inventories[job.input].download_bytes = file.bytes().size();
      Contents contents = descend(job.entry.path, job.asked_for ? Origin::named : Origin::in_folder,
                                  file, options, *names, {pool, workspace, budget, progress});
      if (contents.files.empty()) contents.files.push_back({job.entry.path, file.bytes().size()});
      return contents;
    } catch (const InputError& error) {
      Contents contents = remark_on(job.entry, Remark::Kind::unreadable, error.what());
      if (job.asked_for && !exists(job.entry.path) && !is_pipe(job.entry.path))
        contents.remarks.front().fix = kHowToNameInputs;
      return contents;
    } catch (const BudgetError& error) {
      return remark_on(job.entry, Remark::Kind::unreadable, error.what());
    } catch (const std::bad_alloc&) {
      return remark_on(job.entry, Remark::Kind::unreadable, "needs more memory than there is");
    }
  };
  // Large files first, so that none is begun when the other threads have nothing left.
  std::vector<Job*> order(jobs.size());
  std::ranges::transform(jobs, order.begin(), [](Job& job) { return &job; });
  std::ranges::stable_sort(order, std::greater(),
                           [](const Job* job) { return job->entry.bytes / kMiB; });
  pool.for_each(order.size(),
                [&](std::size_t index) { order[index]->contents = read(*order[index]); });

  std::vector<Contents> by_input(inventories.size());
  for (Job& job : jobs) {
    for (const std::string& name : job.entry.other_names)
      job.contents.other_names.push_back({name, job.entry.path, is_link(name)});
    by_input[job.input].add(std::move(job.contents));
  }
  for (std::size_t input = 0; input < inventories.size(); ++input) {
    inventories[input].names = names;
    fill_inventory(std::move(by_input[input]), options, pool, inventories[input]);
  }
}

// Half of an environment's files are headers, sources and caches.
Interest interest_for_verdicts(std::string_view name) {
  static const std::set<std::string_view> never = {".h",   ".hpp", ".cuh",  ".inl", ".inc", ".c",
                                                   ".cc",  ".cpp", ".cu",   ".pyc", ".pyi", ".pxd",
                                                   ".pyx", ".md",  ".html", ".js"};
  if (name.ends_with(".py")) return Interest::under_each_name;
  const bool is_never =
      name == "__pycache__" || never.contains(name.substr(std::min(name.rfind('.'), name.size())));
  return is_never ? Interest::none : Interest::once;
}

// False if it is no folder.
bool add_jobs_in(const std::string& folder, std::size_t input, const Options& options,
                 ThreadPool& pool, std::vector<Job>& jobs) {
  auto entries =
      source::files_in(folder, options.for_verdicts ? interest_for_verdicts : nullptr, &pool);
  if (!entries) return false;
  for (FolderEntry& entry : *entries) jobs.push_back({input, std::move(entry), false});
  return true;
}

}  // namespace

bool makes_use_of(const std::string& path) {
  try {
    const Buffer file = source::read_file(path);
    const Bytes head = file.bytes().first(kHeadBytes);
    return identify(head, path) != FileKind::other || amd::data_file(path) ||
           is_package_record(path) || archive::could_be_image_document(path, head.text());
  } catch (const InputError&) {
    return true;
  }
}

bool shows_loadable_kernels(const Module& module, const Image& image) {
  return module.role != Role::host_picked && !repeats_a_cubin(module, image);
}

void want_loadable_kernels(Options& options) {
  options.wants = shows_loadable_kernels;
  options.wanted_as = "loadable kernels";
}

void want_all_images(Options& options) {
  options.wants = [](const Module&, const Image&) { return true; };
  options.wanted_as = "all images";
}

std::vector<Inventory> scan(const std::vector<std::string>& inputs, const Options& options,
                            ThreadPool& pool, Progress& progress) {
  std::vector<Inventory> inventories;
  std::vector<Job> jobs;
  for (const std::string& input : inputs) {
    if (!add_jobs_in(input, inventories.size(), options, pool, jobs))
      jobs.push_back({inventories.size(), {.path = input}, true});
    inventories.push_back({.artifact = input});
  }
  run_jobs(std::move(jobs), options, pool, progress, inventories);
  return inventories;
}

Inventory scan_together(const std::string& name, const std::vector<std::string>& paths,
                        const Options& options, ThreadPool& pool, Progress& progress) {
  std::vector<Inventory> inventories = {{.artifact = name}};
  std::vector<Job> jobs;
  for (const std::string& path : paths) {
    if (!add_jobs_in(path, 0, options, pool, jobs)) jobs.push_back({0, {.path = path}, true});
  }
  run_jobs(std::move(jobs), options, pool, progress, inventories);
  return std::move(inventories.front());
}

}  // namespace gpuship::scan
