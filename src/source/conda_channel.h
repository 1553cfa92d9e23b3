#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "formats/archive/repodata.h"
#include "source/cache.h"
#include "source/release.h"
#include "source/web.h"

namespace gpuship::source {

// Safe to use from several threads. All of it throws InputError.
class CondaChannels {
 public:
  CondaChannels(const std::vector<std::string>& named, const Network& network, const Cache& cache)
      : web_(conda_settings(named), network), cache_(cache) {}

  // From the first channel that has the name. Of the builds of a version that are for the same
  // toolkit, only the one that conda would take.
  Choice choose(const archive::MatchSpec& spec, const Wish& wish);

 private:
  struct Records {
    Place base;
    std::vector<archive::CondaRecord> records;
    bool is_channel = true;
  };

  Records records_in(const Place& subdir, const std::string& name);
  std::optional<Records> from_shards(const Place& subdir, const std::string& name);
  // Nothing if it is not there. Each is fetched once.
  std::optional<Buffer> document(const Place& place);

  Web web_;
  const Cache& cache_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<std::optional<Buffer>>> documents_;
};

}  // namespace gpuship::source
