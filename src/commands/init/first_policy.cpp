#include "commands/init/first_policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "compat/evaluate.h"
#include "compat/generations.h"
#include "policy/write.h"

namespace gpuship::init {
namespace {

// The tables list the best-known product of an architecture first.
std::optional<Device> product_for(const Device& generation, const std::string& platform,
                                  const catalog::Catalog& catalog) {
  for (const catalog::Product& product : catalog.products) {
    const bool fits_host = product.host.empty() || platform_name(product.host, false) == platform;
    if (product.has_architecture_of(generation) && fits_host) return catalog.device(product);
  }
  return std::nullopt;
}

bool has_machine_code(const Binary& binary) {
  return std::ranges::any_of(binary.modules, [](const Module& module) {
    return std::ranges::any_of(module.images, [](const Image& image) {
      return image.kind == ImageKind::cubin || image.kind == ImageKind::amdgpu;
    });
  });
}

// Those that the build's arch list had, as far as the tables know them.
std::vector<Device> architectures_named_by(const Inventory& inventory,
                                           const catalog::Catalog& catalog) {
  std::set<Target> targets;
  for (const Binary& binary : inventory.binaries) {
    for (const Module& module : binary.modules) {
      for (const Image& image : module.images)
        targets.insert({.sm = image.target.sm, .chip = image.target.chip});
    }
  }
  std::vector<Device> architectures;
  for (const Target& target : targets) {
    if (catalog.capability(target.sm) != nullptr)
      architectures.push_back(catalog.device(target.sm));
    if (catalog.chip(target.chip) != nullptr) architectures.push_back(catalog.device(target));
  }
  return architectures;
}

std::string software_lines(const std::vector<const findings::Report*>& reports) {
  std::optional<unsigned> branch;
  std::optional<Version> rocm;
  for (const findings::Report* report : reports) {
    for (const auto& [gpu, judgement, files, packages, driver] : report->results) {
      if (judgement.image_driver)
        branch = std::max(branch.value_or(0), judgement.image_driver->branch());
      const std::optional<compat::Minimum>& minimum = judgement.minimum;
      if (!minimum || minimum->requirement.need.is_of_gpu()) continue;
      if (minimum->driver) branch = std::max(branch.value_or(0), minimum->driver->branch());
      rocm = std::max(rocm, minimum->rocm);
    }
  }
  std::string text;
  if (branch)
    text += fmt::format("max-driver = \"{}\"  # fails if a newer one becomes necessary\n", *branch);
  if (rocm)
    text +=
        fmt::format("max-rocm = \"{}\"  # fails if a newer one becomes necessary\n", rocm->text());
  return text;
}

std::string platform_lines(const std::vector<const findings::Report*>& reports) {
  std::vector<std::string> gpus;
  for (const findings::Report* report : reports) {
    for (const compat::Result& result : report->results) add_once(gpus, result.gpu.name);
  }
  return policy::list_line("gpus", gpus) + software_lines(reports);
}

std::string size_line(const std::vector<Inventory>& inventories) {
  constexpr std::uint64_t kPyPiLimit = 100 * kMiB;
  std::uint64_t largest = 0;
  bool wheels = true;
  for (const Inventory& inventory : inventories) {
    if (!inventory.download_bytes || !is_package_name(inventory.artifact)) return {};
    largest = std::max(largest, *inventory.download_bytes);
    wheels = wheels && inventory.artifact.ends_with(".whl");
  }
  if (wheels && largest <= kPyPiLimit) return "max-size = \"100MiB\"  # PyPI's default limit\n";
  return fmt::format("max-size = \"{}MiB\"  # a tenth above today's size\n",
                     ((largest + (largest / 10)) / kMiB) + 1);
}

}  // namespace

std::vector<Device> supported_gpus(const Inventory& inventory, const catalog::Catalog& catalog) {
  const std::vector<std::string> platforms = platforms_of(inventory);
  const std::vector<Device> built = architectures_named_by(inventory, catalog);
  const auto is_built = [&](const Device& gpu) {
    return std::ranges::count(built, gpu.architecture(), &Device::architecture) > 0;
  };
  std::vector<Device> architectures = compat::every_generation({&inventory}, catalog);
  for (const Device& gpu : built) {
    if (std::ranges::count(architectures, gpu.name, &Device::name) == 0)
      architectures.push_back(gpu);
  }
  std::vector<Device> gpus;
  for (const Device& generation : architectures) {
    const auto product =
        product_for(generation, platforms.size() == 1 ? platforms.front() : "", catalog);
    if (product) gpus.push_back(*product);
    if (!product && is_built(generation) && !catalog.is_sold(generation))
      gpus.push_back(generation);
  }
  if (gpus.empty()) return {};
  std::vector<Device> aimed_at;
  std::vector<Device> compiled_for;
  for (const auto& [gpu, judgement, files, packages, driver] :
       compat::verdicts(inventory, gpus, false, catalog).results) {
    if (judgement.verdict >= compat::Verdict::none) continue;
    const bool aimed = judgement.modules.native > 0 ||
                       judgement.verdict == compat::Verdict::native || is_built(gpu);
    (aimed ? aimed_at : compiled_for).push_back(gpu);
  }
  // A build with PTX alone aims at all that can compile it.
  const bool any_native = std::ranges::any_of(inventory.binaries, has_machine_code);
  if (!any_native) std::ranges::move(compiled_for, std::back_inserter(aimed_at));
  return aimed_at;
}

std::string first_policy(const std::vector<Inventory>& inventories,
                         const std::vector<findings::Report>& reports) {
  std::map<std::string, std::vector<const findings::Report*>> by_platform;
  for (const findings::Report& report : reports) by_platform[report.platform].push_back(&report);
  std::string text = "# What `gpuship check` holds a release to.\n";
  if (by_platform.size() == 1 || by_platform.contains(""))
    text += platform_lines(by_platform.begin()->second);
  text += size_line(inventories);
  text += "strict = true  # a warning fails too, until it is accepted\n";
  for (const auto& [platform, own] : by_platform) {
    if (by_platform.size() > 1 && !platform.empty())
      text += fmt::format("\n[platform.{}]\n{}", platform, platform_lines(own));
  }
  return text;
}

}  // namespace gpuship::init
