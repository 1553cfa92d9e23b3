// How NVIDIA's driver picks one image of a fatbin, and which drivers can load it.
//
// A cubin runs on its own compute capability and on later ones of the same major version. PTX is
// compiled for its own capability and all later ones. An `f` target keeps either kind within its
// family, and an `a` target to one capability. The driver takes the closest cubin, or else the
// closest PTX. docs/nvidia.md has the sources, and what was tried on a GPU.
#include "compat/nvidia.h"

#include <algorithm>
#include <ranges>

#include "compat/device_link.h"

namespace gpuship::compat {
namespace {

// nvcc's manual, under --compress-mode.
constexpr Version kFirstWithZstd{12, 4};
// The first nvcc with --concat. Whether older drivers read packs is not documented.
constexpr Version kFirstWithPacks{13, 4};

bool lists(const std::vector<unsigned>& targets, unsigned sm) {
  return std::ranges::find(targets, sm) != targets.end();
}

Requirement ptx_requirement(Version isa, const catalog::Catalog& catalog) {
  if (const catalog::Release* release = catalog.release_for_ptx(isa))
    return {release->cuda, {Need::Kind::ptx_isa, isa}};
  const Version newest = catalog.releases.back().cuda;
  return {{newest.major, newest.minor + 1}, {Need::Kind::future_ptx_isa, isa}, false};
}

class Nvidia : public VendorRules {
 public:
  Runtime runtime() const override { return {"cudart", Need::Kind::cuda_runtime}; }

  bool fits(const Image& image, const Device& device) const override {
    const Target& target = image.target;
    if (!target.chip.empty()) return false;
    if (target.sm == device.sm) return true;
    if (target.sm > device.sm || target.variant == Variant::specific) return false;
    if (image.kind != ImageKind::cubin && target.variant == Variant::plain) return true;
    return target.sm / 10 == device.sm / 10 && !lists(device.exclusive_targets, target.sm) &&
           !lists(device.exclusive_targets, device.sm);
  }

  Selection select(const Module& module, const Device& device) const override {
    const Image* image = closest(module, ImageKind::cubin, device);
    if (image == nullptr) image = closest(module, ImageKind::ptx, device);
    if (image == nullptr) return without_image(module, device);
    if (!image->not_understood.empty())
      return Selection::unknown({Obstacle::Kind::not_understood, image->not_understood});
    return {image->kind == ImageKind::cubin ? Load::native : Load::jit, image};
  }

  std::vector<Load> reach(const Module& module,
                          const catalog::Catalog& /*catalog*/) const override {
    return reach_by_capability(module);
  }

  std::vector<Outcome> outcomes_on(const Library& library, const Device& device,
                                   const catalog::Catalog& catalog) const override {
    return outcomes_through_links(library, device, catalog);
  }

  Requirement requirement_of(const Image& image, const catalog::Catalog& catalog) const override {
    Requirement requirement;
    if (image.ptx_isa) {
      requirement = ptx_requirement(*image.ptx_isa, catalog);
    } else if (const auto toolkit = toolkit_of(image, catalog)) {
      requirement = runtime_requirement(Vendor::nvidia, toolkit->major);
    }
    if (image.payload.compression == Compression::zstd)
      requirement.raise_to({kFirstWithZstd, {Need::Kind::zstd}});
    if (image.payload.packed_at) requirement.raise_to({kFirstWithPacks, {Need::Kind::concat_pack}});
    return requirement;
  }

  Minimum minimum_for(const Requirement& requirement, const Device& device,
                      const catalog::Catalog& catalog) const override {
    Minimum minimum{requirement, oldest_driver(requirement, catalog)};
    if (!requirement.exact) return minimum;
    if (const catalog::JetPack* jetpack = catalog.jetpack_from(device.sm, requirement.release)) {
      minimum.jetpack = jetpack->version;
      minimum.release = {Release::Kind::jetpack, jetpack->version.text()};
    } else if (device.jetson) {
      minimum.release = {Release::Kind::cuda, requirement.release.text()};
    } else if (minimum.driver) {
      minimum.release = {Release::Kind::driver, minimum.driver->text()};
    }
    return minimum;
  }

  std::optional<bool> meets(const Software& software, const Requirement& requirement,
                            const Device& device, const catalog::Catalog& catalog) const override {
    return software.driver ? driver_meets(*software.driver, requirement, device, catalog) : true;
  }

  std::string version_in(const Software& software) const override {
    return software.driver ? software.driver->text() : "";
  }

  bool has_dropped(const Software& software, const Device& device) const override {
    return software.driver && device.last_driver && software.driver->branch() > *device.last_driver;
  }

 private:
  // Among equals the driver takes the first cubin and the last PTX.
  const Image* closest(const Module& module, ImageKind kind, const Device& device) const {
    const Image* best = nullptr;
    for (const Image& image : module.images) {
      if (image.kind != kind || !fits(image, device)) continue;
      if (best == nullptr || image.target > best->target ||
          (image.target == best->target && kind == ImageKind::ptx)) {
        best = &image;
      }
    }
    return best;
  }

  Selection without_image(const Module& module, const Device& device) const {
    bool only_lto = false;
    for (const Image& image : module.images) {
      if (!image.not_understood.empty() &&
          (image.kind == ImageKind::unknown || image.target.sm <= device.sm))
        return Selection::unknown({Obstacle::Kind::not_understood, image.not_understood});
      if (image.kind != ImageKind::lto && lists(device.disputed_targets, image.target.sm))
        return Selection::unknown({Obstacle::Kind::disputed, device.dispute}, &image);
      only_lto = only_lto || (image.kind == ImageKind::lto && fits(image, device));
    }
    if (only_lto) return {.obstacle = {Obstacle::Kind::lto_only}};
    return {
        .obstacle = {module.images.empty() ? Obstacle::Kind::empty_fatbin : Obstacle::Kind::none}};
  }
};

}  // namespace

const VendorRules& nvidia_rules() {
  static const Nvidia rules;
  return rules;
}

std::vector<Load> reach_by_capability(const Module& module) {
  constexpr unsigned kOldest = 30;
  constexpr unsigned kFarFuture = 200;
  std::vector<Load> result;
  for (Device device{.sm = kOldest}; device.sm < kFarFuture; ++device.sm) {
    result.push_back(select(module, device).load);
  }
  return result;
}

std::optional<Version> toolkit_of(const Image& image, const catalog::Catalog& catalog) {
  if (image.ptx_isa) {
    const catalog::Release* release = catalog.release_for_ptx(*image.ptx_isa);
    if (release == nullptr || *image.ptx_isa < catalog.releases.front().ptx) return std::nullopt;
    return release->cuda;
  }
  if (image.toolkit) return image.toolkit;
  // CUDA 12 wrote the new ABI only for sm_100 and later.
  if (image.cubin_abi == 8) return image.target.sm < 100 ? Version{13, 0} : Version{12, 8};
  return std::nullopt;
}

std::optional<DriverVersion> oldest_driver(const Requirement& requirement,
                                           const catalog::Catalog& catalog) {
  const catalog::Release* release = catalog.release_from(requirement.release);
  if (!requirement.exact || release == nullptr) return std::nullopt;
  return release->driver_for(requirement.windows);
}

std::optional<Version> newest_runtime(const Device& device, const catalog::Catalog& catalog) {
  const catalog::Capability* row = catalog.capability(device.sm);
  if (row == nullptr) return std::nullopt;
  if (row->last_runtime || !row->last_driver) return row->last_runtime;
  for (const catalog::Release& release : std::views::reverse(catalog.releases)) {
    if (release.driver.branch() == *row->last_driver) return release.cuda;
  }
  return std::nullopt;
}

std::optional<bool> driver_meets(const DriverVersion& driver, const Requirement& requirement,
                                 const Device& device, const catalog::Catalog& catalog) {
  // JetPack 6 calls its CUDA 12.6 driver 540, where a desktop needs 560, and JetPack 7.0
  // calls its own 580.00, which is before the first desktop release.
  for (const catalog::JetPack& jetpack : catalog.jetpacks) {
    if (jetpack.driver && jetpack.driver->branch() == driver.branch() &&
        driver.satisfies(*jetpack.driver) &&
        std::ranges::count(jetpack.capabilities, device.sm) > 0) {
      if (jetpack.cuda >= requirement.release) return true;
    }
  }
  if (const catalog::Release* release = catalog.release_from(requirement.release)) {
    return driver.satisfies(release->driver_for(requirement.windows));
  }
  if (driver.branch() <= catalog.releases.back().driver.branch()) return false;
  return std::nullopt;
}

bool is_architecture_specific(const Module& module) {
  return !module.images.empty() && std::ranges::all_of(module.images, [](const Image& image) {
    return image.target.variant != Variant::plain;
  });
}

bool is_for_earlier_sibling(const Module& module, const Device& device) {
  return std::ranges::any_of(module.images, [&](Image image) {
    const bool specific = image.target.variant == Variant::specific;
    image.target.variant = Variant::family;
    return specific && image.kind != ImageKind::lto && fits(image, device);
  });
}

bool is_for_retired_gpus(const Module& module) {
  constexpr unsigned kOldestCurrent = 75;
  return !module.images.empty() && std::ranges::all_of(module.images, [](const Image& image) {
    return image.target.sm < kOldestCurrent;
  });
}

unsigned oldest_target(const Module& module) {
  unsigned oldest = 0;
  for (const Image& image : module.images) {
    if (oldest == 0 || image.target.sm < oldest) oldest = image.target.sm;
  }
  return oldest;
}

}  // namespace gpuship::compat
