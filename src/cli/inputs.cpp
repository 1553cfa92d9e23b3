#include "cli/inputs.h"

#include <algorithm>

#include "base/error.h"
#include "cli/console.h"
#include "snapshot/snapshot.h"

namespace gpuship::cli {

Inputs::Inputs(const InputFlags& flags) : flags_(flags), piped_(read_pipes(flags)) {
  for (const std::string& input : flags.inputs) {
    Buffer file;
    try {
      file = piped_.contains(input) ? piped_.at(input) : map_file(input);
    } catch (const InputError&) {
      listings_.emplace_back();  // A folder, or something that the scan will report.
      continue;
    }
    listings_.push_back(snapshot::is_snapshot(file.bytes())
                            ? std::optional(snapshot::load(input, file.bytes(), names_))
                            : std::nullopt);
  }
}

bool Inputs::has_listing() const {
  return std::ranges::any_of(listings_, [](const auto& listing) { return listing.has_value(); });
}

bool Inputs::listings_have_kernels() const {
  return std::ranges::all_of(listings_,
                             [](const auto& listing) { return !listing || has_kernels(*listing); });
}

std::vector<Inventory> Inputs::read(scan::Options options, ThreadPool& pool) {
  options.limits = flags_.limits;
  options.piped = piped_;
  options.names = names_;
  if (flags_.verify) options.wants = [](const Module&, const Image&) { return true; };
  std::vector<std::string> packages;
  for (std::size_t index = 0; index < listings_.size(); ++index) {
    if (!listings_[index]) packages.push_back(flags_.inputs[index]);
  }
  std::vector<Inventory> scanned = scan_with_progress(packages, options, pool);
  auto next = scanned.begin();
  std::vector<Inventory> inventories;
  inventories.reserve(listings_.size());
  for (std::optional<Inventory>& listing : listings_)
    inventories.push_back(std::move(listing ? *listing : *next++));
  return inventories;
}

}  // namespace gpuship::cli
