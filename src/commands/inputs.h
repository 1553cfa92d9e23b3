#pragma once

#include <optional>
#include <vector>

#include "commands/command.h"
#include "commands/remote.h"
#include "scan/scan.h"
#include "source/source.h"

namespace gpuship {

// One for each of `names`, on this machine or not, and then one for what -r names. With
// `each_file_alone`, one for each -r.
std::vector<Inventory> read_inputs(const std::vector<std::string>& names, const InputFlags& flags,
                                   const scan::Options& options, const RemoteHints& hints,
                                   ThreadPool& pool, bool each_file_alone = false);

// Packages and saved listings. The listings are read at once, since what they hold can decide how
// much of the packages is worth decoding.
class Inputs {
 public:
  explicit Inputs(const InputFlags& flags);

  // Otherwise one is unreadable like any other input, and the rest are still judged.
  void refuse_bad_listings() const;
  bool has_listing() const;
  bool listings_have_kernels() const;

  // One for each input, in order. It can be called once.
  std::vector<Inventory> read(scan::Options options, const RemoteHints& hints, ThreadPool& pool,
                              bool each_file_alone = false);

 private:
  std::optional<Inventory> listing_in(const std::string& input);

  const InputFlags& flags_;
  std::shared_ptr<source::Inputs> source_;
  std::shared_ptr<NamePool> names_ = std::make_shared<NamePool>();
  std::vector<std::optional<Inventory>> listings_;
  std::vector<Remark> faults_;
};

}  // namespace gpuship
