#pragma once

#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/semaphore.h"
#include "scan/descend.h"
#include "source/cache.h"

namespace gpuship::scan {

// A download would take the run past what the user allowed.
class OverAllowance : public std::exception {};

// What is in a remote file: from the cache, or else by fetching and scanning it, after which only
// its listing stays. Safe to use from several threads. All of it throws InputError.
class ListingStore {
 public:
  ListingStore(const source::Cache& cache, Options options, ThreadPool& pool, Progress& progress);

  // For all downloads from now on.
  void allow(std::uint64_t bytes) { allowance_ = bytes; }
  // What is left of that.
  std::uint64_t allowance() const { return allowance_.value_or(UINT64_MAX); }

  // Its paths start with the file's name.
  Contents contents_of(const source::RemoteFile& file, Origin origin);
  // What names its bytes, if that can be known without them. It may ask the server.
  std::optional<std::string> identity_of(const source::RemoteFile& file);
  bool has(const source::RemoteFile& file);

  // For what else is kept of such scans. Empty if these options make a scan that is not kept.
  std::string key_for(std::string_view subject) const { return key_for(subject, options_); }
  std::optional<Buffer> find(const std::string& key) const;
  void keep(const std::string& key, const Splice& content) const;

 private:
  struct Download {
    std::shared_ptr<void> part;  // removes the file, and lets the next run have its name
    Buffer bytes;
  };

  static std::string key_for(std::string_view subject, const Options& options);
  std::optional<Contents> kept(const source::RemoteFile& file, Origin origin);
  Contents fetch(const source::RemoteFile& file, Origin origin);
  Contents scan_and_keep(const source::RemoteFile& file, Origin origin, Download download,
                         const std::string& identity, archive::ZipLookahead* lookahead);
  std::uint64_t spend(const source::RemoteFile& file, std::uint64_t present);
  std::optional<std::string> ask_identity(const source::RemoteFile& file);

  const source::Cache& cache_;
  Options options_;
  ThreadPool& pool_;
  Progress& progress_;
  Workspace workspace_;
  Semaphore scans_;
  std::mutex mutex_;
  std::optional<std::uint64_t> allowance_;
  std::map<std::string, std::optional<std::string>> identities_;  // by place
  std::vector<std::future<void>> keeping_;  // last, so that they are waited for first
};

}  // namespace gpuship::scan
