#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "base/thread_pool.h"
#include "scan/contents.h"

// What installers record of the packages that they install.
namespace gpuship::scan {

// A file of a .dist-info folder or of conda-meta, or a part of dpkg's database.
bool is_package_record(std::string_view path);

struct Records {
  std::vector<Package> packages;  // with their Python source among their files
  std::vector<FileConflict> conflicts;
  std::vector<Remark> remarks;
  std::set<std::string_view> with_code;  // points into the contents
  // For each package, the places of all its files among those of the contents, if that is asked.
  std::vector<std::vector<std::size_t>> listed;
};

Records read_records(const Contents& contents, bool with_all_files, ThreadPool& pool);

}  // namespace gpuship::scan
