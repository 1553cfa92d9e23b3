#include "scan/fill.h"

#include <ranges>
#include <set>

#include "base/error.h"
#include "base/nested_path.h"
#include "formats/amd/data_layout.h"
#include "scan/layers.h"
#include "scan/packages.h"

namespace gpuship::scan {
namespace {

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

}  // namespace

void fill_inventory(Contents contents, const Options& options, ThreadPool& pool,
                    Inventory& inventory) {
  flatten_images(contents);
  drop_unowned_kernel_data(contents);
  if (options.for_sizes) contents.other_names.clear();
  try {
    find_packages(contents, options.for_sizes, pool, inventory);
  } catch (const InputError& error) {
    // A file went away since it was first read, or has too many links.
    contents.remarks.push_back({Remark::Kind::unreadable, inventory.artifact, error.what()});
  }
  if (contents.download_bytes) inventory.download_bytes = contents.download_bytes;
  inventory.container_images = std::move(contents.container_images);
  inventory.systems = std::move(contents.systems);
  inventory.binaries = std::move(contents.binaries);
  inventory.remarks = std::move(contents.remarks);
  inventory.loadables = std::move(contents.loadables);
  inventory.files = std::move(contents.files);
}

}  // namespace gpuship::scan
