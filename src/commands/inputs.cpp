#include "commands/inputs.h"

#include <algorithm>

#include "base/error.h"
#include "commands/console.h"
#include "scan/listing.h"
#include "source/source.h"

namespace gpuship {

Inputs::Inputs(const InputFlags& flags)
    : flags_(flags), source_(std::make_shared<source::Inputs>(flags.limits.file_bytes)) {
  for (const std::string& input : flags.inputs) listings_.push_back(listing_in(input));
}

std::optional<Inventory> Inputs::listing_in(const std::string& input) {
  Buffer file;
  try {
    file = source_->read(input);
  } catch (const InputError&) {
    return std::nullopt;  // A folder, or something that the scan will report.
  }
  if (!scan::is_listing(file.bytes())) return std::nullopt;
  try {
    return scan::load_listing(file.bytes(), names_);
  } catch (const InputError& error) {
    faults_.push_back({Remark::Kind::unreadable, input, error.what()});
    return Inventory{.artifact = input, .remarks = {faults_.back()}, .names = names_};
  }
}

void Inputs::refuse_bad_listings() const {
  if (!faults_.empty())
    throw CommandError("saved listing {}: {}", faults_.front().path, faults_.front().text);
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
