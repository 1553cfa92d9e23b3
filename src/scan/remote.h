#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "scan/install.h"
#include "scan/listing_store.h"
#include "source/registry.h"

namespace gpuship::scan {

// Inventories of what is not on this machine. What cannot be fetched becomes a remark. Safe to use
// from several threads.
class RemoteScan {
 public:
  RemoteScan(const source::Cache& cache, const Options& options, ThreadPool& pool,
             Progress& progress);

  ListingStore& store() { return store_; }
  // For work that mostly waits for a server.
  ThreadPool& transfers() { return transfers_; }

  Inventory of_file(const std::string& name, const source::RemoteFile& file);
  // The environment that an installer would make of them.
  Inventory of_releases(const std::string& name, const std::vector<source::Release>& releases,
                        const Scheme& scheme);
  Inventory of_image(const std::string& name, const source::RemoteImage& image);
  Inventory of_failure(const std::string& name, const InputError& error) const;

  // With its requirements. It fetches the wheel only if the index has no other way to them. Throws
  // InputError.
  Package metadata_of(const source::Release& wheel);

 private:
  using Assemble = std::function<Contents(std::vector<Contents>)>;

  // `how` tells it from any other that is made of the same files.
  Inventory inventory_of(const std::string& name, const std::string& how,
                         const std::vector<source::RemoteFile>& files, Origin origin,
                         const Assemble& assemble);
  std::string key_of(const std::string& subject, const std::vector<source::RemoteFile>& files);
  Inventory as_asked_for(Inventory inventory) const;

  Options options_;
  ThreadPool& pool_;
  ThreadPool transfers_;
  ListingStore store_;
};

}  // namespace gpuship::scan
