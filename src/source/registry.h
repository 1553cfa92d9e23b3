#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "formats/archive/registry_text.h"
#include "source/cache.h"
#include "source/client.h"

namespace gpuship::source {

// An image without its layers' bytes.
struct RemoteImage {
  std::string digest;                            // of its manifest or its index
  std::map<std::string, std::string> documents;  // manifests and configurations, by digest
  std::vector<RemoteFile> layers;                // each once
};

// One repository of a registry. All of it throws InputError.
class Registry : public Client {
 public:
  Registry(archive::ImageReference image, const Network& network, const Cache& cache);

  // Of an index, those for `platform`, as in "linux/arm64"; if that is empty, all that can have a
  // GPU.
  RemoteImage image(const std::string& platform);

 private:
  Access access_to(const Url& url, const Url& first) override;
  bool log_in(const Transfer& refusal) override;
  std::string how_to_log_in() const override;

  std::string token_for(const archive::Challenge& challenge);
  std::string document(const std::string& path, const std::string& digest);
  void add(const std::string& digest, const std::string& text, const std::string& platform,
           RemoteImage& image);
  Url url_of(const std::string& path);

  archive::ImageReference reference_;
  const Cache& cache_;
  Access own_access_;
  Url root_;
  std::once_flag found_scheme_;
  std::mutex mutex_;
  std::string authorization_;
};

}  // namespace gpuship::source
