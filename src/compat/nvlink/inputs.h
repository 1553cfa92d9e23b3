#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "formats/nvidia/symbols.h"
#include "scan/scan.h"

// What goes into a device link.
namespace gpuship::nvlink {

// One container, of which nvlink takes one image or none.
struct Unit {
  const Binary* binary = nullptr;
  const Module* module = nullptr;
  std::vector<const nvidia::Symbols*> symbols;  // for each image; null if it cannot be decoded

  const std::string& path() const { return binary->path; }
  bool in_archive() const { return !binary->archive.empty(); }
  const nvidia::Symbols* symbols_of(const Image& image) const {
    return symbols[static_cast<std::size_t>(&image - module->images.data())];
  }
};

struct Job {
  std::vector<std::string> inputs;
  std::vector<Unit> units;
  std::set<std::string> without_rdc;  // have device code, and offer none of it to a link
  // Patterns for the kernels that host code refers to. Empty unless every input has such a list.
  std::vector<std::string> launched;

  // Then there is no caller yet, and the question is what a caller could use.
  bool archives_only() const;
};

// Gathers symbols while a scan runs. It must outlive the jobs.
class Collector {
 public:
  scan::Options scan_options(const Limits& limits);

  // All inputs make one link. Without an object among them, each archive in a package or a folder
  // stands by itself, since those are as often alternatives as companions.
  std::vector<Job> jobs(const std::vector<Inventory>& inventories) const;

 private:
  using ImageKey = std::tuple<std::string, std::uint64_t, std::size_t>;

  static ImageKey key_of(const Binary& binary, const Module& module, const Image& image);
  void add_binary(const Binary& binary, bool named, Job& job) const;
  std::vector<std::string> launched_by(const std::vector<std::string>& inputs) const;

  std::mutex mutex_;
  std::map<ImageKey, nvidia::Symbols> symbols_;
  // For each host object, its lists of launched kernels if it has them.
  std::map<std::string, std::optional<std::vector<std::string>>> launches_;
};

}  // namespace gpuship::nvlink
