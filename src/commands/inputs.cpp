#include "commands/inputs.h"

#include <algorithm>

#include "base/error.h"
#include "commands/console.h"
#include "scan/listing.h"
#include "source/source.h"

namespace gpuship {

Inputs::Inputs(const InputFlags& flags)
    : flags_(flags), source_(std::make_shared<source::Inputs>(flags.limits.file_bytes)) {
  for (const std::string& input : flags.inputs) {
    Buffer file;
    try {
      file = source_->read(input);
    } catch (const InputError&) {
      listings_.emplace_back();  // A folder, or something that the scan will report.
      continue;
    }
    listings_.push_back(scan::is_listing(file.bytes())
                            ? std::optional(scan::load_listing(input, file.bytes(), names_))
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
  options.inputs = source_;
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

}  // namespace gpuship
