#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/growing_file.h"
#include "base/progress.h"
#include "base/version.h"
#include "source/download.h"
#include "source/source.h"

namespace gpuship::toolkit {

inline constexpr std::string_view kNvidiaAddress = "https://developer.download.nvidia.com/compute";

// As in redistrib_9.1.0.json, or redistrib_2.30.7-cuda12.9.json where a product has a manifest for
// each toolkit.
struct ManifestName {
  DottedVersion version;
  std::optional<Version> cuda;

  std::string label() const { return version.text() + (cuda ? "-cuda" + cuda->text() : ""); }
  std::string file() const { return "redistrib_" + label() + ".json"; }
};

// A folder or an HTTP address with NVIDIA's layout. All of it throws CommandError.
class Mirror {
 public:
  Mirror(std::string_view address, unsigned retries, bool offline);

  // For messages: without a password.
  std::string shown(const std::string& product, const std::string& path) const;

  struct Reply {
    std::optional<std::string> text;  // nothing if it is not there
    bool forbidden = false;           // which is also how an object store says that it is not there
  };
  Reply read(const std::string& product, const std::string& path) const;
  // Newest first; none if the server lists no folders.
  std::vector<ManifestName> manifests(const std::string& product) const;
  // Adds to `file` until it has `bytes`.
  void fetch(const std::string& product, const std::string& path, std::uint64_t bytes,
             const GrowingFile& file, Progress& progress) const;

 private:
  std::string place(const std::string& product, const std::string& path) const;
  source::Transfer get(const std::string& place, std::uint64_t offset,
                       const source::Sink& sink) const;
  // Waits, or gives up.
  void before_retry(unsigned failures, const source::Transfer& attempt,
                    const std::string& shown) const;

  std::string address_;
  std::string shown_address_;
  bool remote_ = false;
  unsigned retries_;
  bool offline_;
};

}  // namespace gpuship::toolkit
