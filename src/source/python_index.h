#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "source/cache.h"
#include "source/release.h"
#include "source/web.h"

namespace gpuship::source {

// The files of one project, at one index or in a lock file.
struct Page {
  std::optional<Index> index;
  Place base;
  std::vector<python::IndexFile> files;
  bool was_forbidden = false;
};

// Safe to use from several threads. All of it throws InputError.
class PythonIndexes {
 public:
  PythonIndexes(const NamedIndexes& named, const Network& network, const Cache& cache)
      : web_(python_settings(named), network), cache_(cache) {}

  Web& web() { return web_; }

  // Of each index that an installer would ask for it. Each is fetched once.
  std::vector<Page> pages_of(const std::string& name);
  Page page_at(const Index& index, const std::string& name);

  // For each release on each page, the file that pip would take.
  Choice choose(const std::string& name, const std::vector<Page>& pages, const Wish& wish);

 private:
  Page read_page(const Index& index, const Place& place);
  Page fetch_page(const Index& index, const Url& url);

  Web web_;
  const Cache& cache_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<Page>> pages_;  // by their place
};

}  // namespace gpuship::source
