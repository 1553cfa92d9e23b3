#include "compat/variant.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "compat/generations.h"

namespace gpuship::compat {
namespace {

using Property = python::Properties::key_type;

Property architectures_of(Vendor vendor) {
  return vendor == Vendor::amd ? Property{"amd", "gfx_arch"} : Property{"nvidia", "sm_arch"};
}

Property lower_bound() {
  return {"nvidia", "cuda_version_lower_bound"};
}

Offer offer_by(std::string_view value, const Device& gpu) {
  if (gpu.vendor == Vendor::amd) return value == gpu.amd.chip ? Offer::named : Offer::none;
  const bool is_virtual = strip_suffix(value, "_virtual");
  const auto sm = is_virtual || strip_suffix(value, "_real") ? parse_number(value) : std::nullopt;
  if (!sm || *sm / 10 != gpu.sm / 10 || *sm > gpu.sm || (is_virtual && *sm % 10 != 0))
    return Offer::none;
  return *sm == gpu.sm ? Offer::named : Offer::implied;
}

}  // namespace

Offer offer_to(const Device& gpu, const python::Properties& properties) {
  Offer best = Offer::none;
  if (const auto found = properties.find(architectures_of(gpu.vendor)); found != properties.end()) {
    for (const std::string& value : found->second) best = std::max(best, offer_by(value, gpu));
  }
  return best;
}

std::vector<Device> gpus_offered(const python::Properties& properties,
                                 const std::vector<Binary>& binaries,
                                 const catalog::Catalog& catalog) {
  const bool is_x86 = std::ranges::count(binaries, "x86-64", &Binary::host) > 0;
  std::vector<Device> gpus = generations_of({kVendors.begin(), kVendors.end()}, catalog);
  std::erase_if(gpus, [&](const Device& gpu) {
    const Offer offer = offer_to(gpu, properties);
    return offer == Offer::none || (gpu.jetson && is_x86) ||
           (offer == Offer::implied && !catalog.is_sold(gpu));
  });
  return gpus;
}

std::optional<Version> lower_bound_of(const python::Properties& properties) {
  const auto found = properties.find(lower_bound());
  if (found == properties.end()) return std::nullopt;
  std::optional<Version> lowest;
  for (const std::string& value : found->second) {
    const auto version = Version::parse(contains(value, ".") ? value : value + ".0");
    if (version && (!lowest || version < lowest)) lowest = version;
  }
  return lowest;
}

std::optional<Version> cuda_needed(const Result& result) {
  const std::optional<Minimum>& minimum = result.judgement.minimum;
  if (result.gpu.vendor != Vendor::nvidia || !minimum || minimum->requirement.need.is_of_gpu())
    return std::nullopt;
  return minimum->requirement.release;
}

python::Properties with_gpus(python::Properties properties, const std::vector<Device>& gpus) {
  for (const Vendor vendor : kVendors) {
    const bool is_kept = std::ranges::count(gpus, vendor, &Device::vendor) > 0;
    std::erase_if(properties, [&, own = architectures_of(vendor)](const auto& property) {
      return is_kept ? property.first == own : property.first.first == own.first;
    });
  }
  for (const Device& gpu : gpus) {
    add_once(properties[architectures_of(gpu.vendor)],
             gpu.vendor == Vendor::amd ? gpu.amd.chip : fmt::format("{}_real", gpu.sm));
  }
  return properties;
}

python::Properties with_drivers(python::Properties properties, const std::vector<Result>& results) {
  std::set<Version> floors;
  for (const Result& result : results) {
    const std::optional<Version> needed = cuda_needed(result);
    if (needed && lower_bound_of(properties) < needed) properties[lower_bound()] = {needed->text()};
    if (result.gpu.vendor == Vendor::nvidia && result.judgement.minimum)
      floors.insert(result.judgement.minimum->requirement.release);
  }
  if (!floors.empty()) properties.try_emplace(lower_bound(), std::vector{floors.begin()->text()});
  return properties;
}

}  // namespace gpuship::compat
