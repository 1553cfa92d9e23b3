#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "commands/flags.h"
#include "model/device.h"
#include "scan/remote.h"
#include "source/installation.h"

namespace gpuship {

// Whether it names a package, a URL or an image. A path that exists never does, and neither does
// anything that could be a mistyped one.
bool is_remote(const std::string& input);

bool is_remote_image(const std::string& input);

// What a command's other flags say about the files to pick.
struct RemoteHints {
  std::vector<Device> gpus;
  std::optional<Version> glibc;
  std::optional<Version> python;  // in place of the active one
  bool follows_pins = false;
};

// A package by its name: "torch[opt]>=2.7" or "conda:pytorch=2.8".
struct PackageName {
  Package::Requirement requirement;
  std::optional<archive::MatchSpec> conda;
};

// Throws InputError.
PackageName read_package_name(const std::string& text);

// The servers and the cache of one run. Safe to use from several threads.
class Remote {
 public:
  // Throws CommandError.
  Remote(const RemoteFlags& flags, const RemoteHints& hints, scan::Options options,
         ThreadPool& pool, Progress& progress);

  // What cannot be fetched becomes a remark.
  Inventory read(const std::string& input);
  // Throws CommandError for a fault in the files themselves.
  Inventory read_requirements(const std::vector<std::string>& paths);

  // The rest throws InputError.

  struct Offer {
    source::Wish wish;
    source::Choice choice;
  };
  // For the Python that was named, or else the usual one, or any if that has no wheel. `more` are
  // asked too, and left out if they fail.
  Offer releases_of(const PackageName& name, source::Wish wish,
                    const std::vector<source::Index>& more = {});

  // All of an image in a registry, as the tar of an OCI layout in a temporary file.
  Buffer fetch_image(const std::string& input, Progress& progress);

  using Follows = std::function<bool(const Package::Requirement&)>;
  // The first is the one that `name` is of.
  source::Installation with_pins(const std::vector<source::Release>& releases,
                                 const PackageName& name, const Follows& follows);
  // Without `scheme`, as an environment of its own.
  Inventory inventory_of(const std::string& name, const source::Installation& installation,
                         const std::optional<scan::Scheme>& scheme = std::nullopt);

  scan::RemoteScan& scan() { return scan_; }
  bool is_offline() const { return network_.is_offline; }
  const source::Settings& settings() { return indexes().web().settings(); }

 private:
  source::PythonIndexes& indexes();
  source::CondaChannels& channels(const std::string& named);
  source::Installer::Rules rules(const Follows& follows);
  Inventory read_package(const std::string& input);
  Inventory read_release(const source::Release& release, const PackageName& name,
                         const std::string& shown);
  Inventory read_url(const std::string& input);
  std::string image_platform() const;
  Inventory read_image(const std::string& input);

  const RemoteFlags& flags_;
  python::Platform platform_;
  std::optional<Version> usual_python_;
  bool follows_pins_;
  source::Network network_;
  source::Cache cache_;
  std::uint64_t largest_file_;
  scan::RemoteScan scan_;
  std::mutex mutex_;
  std::optional<source::PythonIndexes> indexes_;
  std::map<std::string, source::CondaChannels> channels_;
};

}  // namespace gpuship
