#include "scan/scan.h"

#include <new>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "formats/amd/data_layout.h"
#include "formats/archive/image_manifest.h"
#include "scan/descend.h"
#include "scan/identify.h"
#include "scan/layers.h"
#include "scan/packages.h"

namespace gpuship::scan {
namespace {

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

void drop_unowned_kernel_data(Contents& contents) {
  std::set<std::string_view> owned;
  for (const std::string_view path : contents.loadables | std::views::transform(&Loadable::path)) {
    if (amd::is_miopen_library(path)) owned.insert(NestedPath(path).parent());
  }
  std::erase_if(contents.remarks, [&](const Remark& remark) {
    const auto file =
        remark.kind == Remark::Kind::kernel_data ? amd::data_file(remark.path) : std::nullopt;
    return file && amd::needs_library_beside(*file) && !owned.contains(file->folder);
  });
}

std::vector<Package> packages_of(const std::string& input, Contents& contents, ThreadPool& pool) {
  try {
    return find_packages(contents, pool);
  } catch (const InputError& error) {
    // A file went away since it was first read.
    contents.remarks.push_back({Remark::Kind::unreadable, input, error.what()});
    return {};
  }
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

std::vector<Inventory> scan(const std::vector<std::string>& inputs, const Options& options,
                            ThreadPool& pool, Progress& progress) {
  const auto names = options.names ? options.names : std::make_shared<NamePool>();
  const auto source =
      options.inputs ? options.inputs : std::make_shared<source::Inputs>(options.limits.file_bytes);
  std::vector<Inventory> inventories;
  std::vector<Job> jobs;
  for (const std::string& input : inputs) {
    if (auto entries = source::files_in(input)) {
      for (FolderEntry& entry : *entries) {
        jobs.push_back({inventories.size(), std::move(entry), false});
      }
    } else {
      jobs.push_back({inventories.size(), {.path = input}, true});
    }
    inventories.push_back({.artifact = input, .names = names});
  }

  Workspace workspace;
  const auto read = [&](const Job& job) {
    if (!job.entry.error.empty()) return unlisted(job.entry);
    try {
      const Buffer file = source->read(job.entry.path);
      Budget budget(options.limits, file.bytes().size());
      if (job.asked_for) inventories[job.input].download_bytes = file.bytes().size();
      Contents contents = descend(job.entry.path, job.asked_for, file, options, *names,
                                  {pool, workspace, budget, progress});
      if (contents.files.empty()) contents.files.push_back({job.entry.path, file.bytes().size()});
      return contents;
    } catch (const InputError& error) {
      return remark_on(job.entry, Remark::Kind::unreadable, error.what());
    } catch (const BudgetError& error) {
      return remark_on(job.entry, Remark::Kind::unreadable, error.what());
    } catch (const std::bad_alloc&) {
      return remark_on(job.entry, Remark::Kind::unreadable, "needs more memory than there is");
    }
  };
  pool.for_each(jobs.size(), [&](std::size_t index) { jobs[index].contents = read(jobs[index]); });

  std::vector<Contents> by_input(inventories.size());
  for (Job& job : jobs) by_input[job.input].add(std::move(job.contents));
  for (std::size_t input = 0; input < inventories.size(); ++input) {
    flatten_images(by_input[input]);
    drop_unowned_kernel_data(by_input[input]);
    inventories[input].packages = packages_of(inputs[input], by_input[input], pool);
    inventories[input].container_images = std::move(by_input[input].container_images);
    inventories[input].binaries = std::move(by_input[input].binaries);
    inventories[input].remarks = std::move(by_input[input].remarks);
    inventories[input].loadables = std::move(by_input[input].loadables);
    inventories[input].files = std::move(by_input[input].files);
  }
  return inventories;
}

}  // namespace gpuship::scan
