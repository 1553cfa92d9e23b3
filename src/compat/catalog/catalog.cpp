#include "compat/catalog/catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "model/library_names.h"

namespace gpuship::catalog {
namespace {

template <typename Row, typename Matches>
const Row* first(const std::vector<Row>& rows, const Matches& matches) {
  const auto found = std::ranges::find_if(rows, matches);
  return found == rows.end() ? nullptr : &*found;
}

}  // namespace

const Capability* Catalog::capability(unsigned sm) const {
  return first(capabilities, [&](const Capability& row) { return row.sm == sm; });
}

const Chip* Catalog::chip(std::string_view name) const {
  return first(chips, [&](const Chip& row) { return row.target.chip == name; });
}

const VendorFile* Catalog::vendor_file(std::string_view name) const {
  if (!name.starts_with("lib") && !lower_case(name).ends_with(".dll")) return nullptr;
  const std::string whole = library_stem(name);
  std::string_view stem = std::string_view(whole).substr(0, whole.find("64_"));
  strip_suffix(stem, "_static");
  const auto found = std::ranges::find_if(vendor_files, [&](const auto& row) {
    return std::ranges::any_of(row.files,
                               [&](const std::string& files) { return matches_glob(files, stem); });
  });
  return found == vendor_files.end() ? nullptr : &*found;
}

const LibrarySource* Catalog::library_source(std::string_view name) const {
  const std::string stem = numbered_name(name).stem;
  const auto found = std::ranges::find_if(library_sources, [&](const LibrarySource& row) {
    return std::ranges::any_of(row.files,
                               [&](const std::string& files) { return matches_glob(files, stem); });
  });
  return found == library_sources.end() ? nullptr : &*found;
}

const Framework* Catalog::framework(std::string_view package) const {
  const std::string name = normal_package_name(package);
  const auto found = std::ranges::find_if(
      frameworks, [&](const Framework& row) { return row.package == name || row.conda == name; });
  return found == frameworks.end() || name.empty() ? nullptr : &*found;
}

const Explanation& Catalog::explanation(FindingCode code) const {
  // The codes are made from these rows, so each has one.
  return *std::ranges::find(explanations, name_of(code), &Explanation::code);
}

const Release* Catalog::release_from(Version cuda) const {
  return first(releases, [&](const Release& row) { return row.cuda >= cuda; });
}

const Release* Catalog::release_for_ptx(Version ptx) const {
  return first(releases, [&](const Release& row) { return row.ptx >= ptx; });
}

const JetPack* Catalog::jetpack_from(unsigned sm, Version cuda) const {
  return first(jetpacks, [&](const JetPack& row) {
    return row.cuda >= cuda && std::ranges::count(row.capabilities, sm) > 0;
  });
}

Device Catalog::device(unsigned sm) const {
  Device device{.name = fmt::format("sm_{}", sm), .sm = sm};
  for (const Capability& row : capabilities) {
    if (row.jetson) device.exclusive_targets.push_back(row.sm);
  }
  if (const Capability* row = capability(sm)) {
    device.label = row->generation;
    device.first_cuda = row->first_cuda;
    device.first_compiler = row->first_compiler;
    device.last_cuda = row->last_cuda;
    // Later majors can still have the target, but nothing that they build runs.
    if (row->last_runtime && (!row->last_cuda || row->last_cuda->major > row->last_runtime->major))
      device.last_cuda = row->last_runtime;
    device.last_driver = row->last_driver;
    device.jetson = row->jetson;
    device.disputed_targets = row->disputed_targets;
    device.dispute = row->dispute;
  }
  return device;
}

Device Catalog::device(const Target& target) const {
  Device device{
      .name = target_name(ImageKind::amdgpu, target), .vendor = Vendor::amd, .amd = target};
  if (const Chip* row = chip(target.chip)) {
    if (target.sramecc == Feature::any) device.amd.sramecc = row->target.sramecc;
    if (target.xnack == Feature::any) device.amd.xnack = row->target.xnack;
    device.label = row->generation;
    device.generic = row->generic;
    device.stand_in = row->stand_in;
    device.first_rocm = row->first_rocm;
    device.last_rocm = row->last_rocm;
  }
  return device;
}

std::vector<Device> Catalog::every_architecture() const {
  std::vector<Device> gpus;
  gpus.reserve(capabilities.size() + chips.size());
  for (const Capability& row : capabilities) gpus.push_back(device(row.sm));
  for (const Chip& row : chips) gpus.push_back(device(Target{.chip = row.target.chip}));
  return gpus;
}

bool Catalog::is_sold(const Device& gpu) const {
  return std::ranges::any_of(
      products, [&](const Product& product) { return product.has_architecture_of(gpu); });
}

Device Catalog::device(const Product& product) const {
  Device result = product.amd.chip.empty() ? device(product.sm) : device(product.amd);
  result.name = product.name;
  result.label = product.label;
  result.host = product.host;
  for (const ProductLine& line : product_lines) {
    const auto names_it = [&](const std::string& each) {
      return matches_glob(each, product.label);
    };
    if (product.vendor() != Vendor::nvidia || std::ranges::none_of(line.products, names_it))
      continue;
    result.brands = line.brands;
    result.takes_forward_driver = line.forward_driver;
  }
  return result;
}

}  // namespace gpuship::catalog
