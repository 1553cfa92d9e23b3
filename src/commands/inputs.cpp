#include "commands/inputs.h"

#include <algorithm>

#include "base/error.h"
#include "commands/console.h"
#include "scan/listing.h"
#include "source/source.h"

namespace gpuship {

std::vector<Inventory> read_inputs(const std::vector<std::string>& names, const InputFlags& flags,
                                   const scan::Options& options, const RemoteHints& hints,
                                   ThreadPool& pool, bool each_file_alone) {
  if (flags.inputs.empty() && flags.requirements.empty())
    throw CommandError("INPUT is required: a file, a folder, NAME==VERSION or -r FILE");
  std::vector<std::vector<std::string>> environments;
  for (const std::string& path : flags.requirements) {
    if (each_file_alone || environments.empty()) environments.emplace_back();
    environments.back().push_back(path);
  }
  std::vector<Inventory> inventories(names.size() + environments.size());
  std::vector<std::size_t> remote_ones;
  std::vector<std::size_t> local_ones;
  std::vector<std::string> paths;
  for (std::size_t index = 0; index < inventories.size(); ++index) {
    const bool is_local = index < names.size() && !is_remote(names[index]);
    (is_local ? local_ones : remote_ones).push_back(index);
    if (is_local) paths.push_back(names[index]);
  }
  if (!remote_ones.empty()) {
    with_progress([&](Progress& progress) {
      Remote remote(flags.remote, hints, options, pool, progress);
      remote.scan().transfers().for_each(remote_ones.size(), [&](std::size_t position) {
        const std::size_t index = remote_ones[position];
        inventories[index] = index < names.size()
                                 ? remote.read(names[index])
                                 : remote.read_requirements(environments[index - names.size()]);
      });
    });
  }
  std::vector<Inventory> scanned = scan_with_progress(paths, options, pool);
  for (std::size_t position = 0; position < scanned.size(); ++position)
    inventories[local_ones[position]] = std::move(scanned[position]);
  return inventories;
}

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

std::vector<Inventory> Inputs::read(scan::Options options, const RemoteHints& hints,
                                    ThreadPool& pool, bool each_file_alone) {
  options.limits = flags_.limits;
  options.inputs = source_;
  options.names = names_;
  if (flags_.verify) scan::want_all_images(options);
  std::vector<std::string> packages;
  for (std::size_t index = 0; index < listings_.size(); ++index) {
    if (!listings_[index]) packages.push_back(flags_.inputs[index]);
  }
  std::vector<Inventory> scanned =
      read_inputs(packages, flags_, options, hints, pool, each_file_alone);
  auto next = scanned.begin();
  std::vector<Inventory> inventories;
  inventories.reserve(listings_.size());
  for (std::optional<Inventory>& listing : listings_)
    inventories.push_back(std::move(listing ? *listing : *next++));
  std::move(next, scanned.end(), std::back_inserter(inventories));
  return inventories;
}

}  // namespace gpuship
