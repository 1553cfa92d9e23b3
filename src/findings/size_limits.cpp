#include "findings/size_limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/source_text.h"
#include "base/text.h"
#include "findings/make.h"

namespace gpuship::findings {
namespace {

std::vector<InstalledFile> downloads_in(const Inventory& inventory) {
  if (inventory.download_bytes) return {{inventory.artifact, *inventory.download_bytes}};
  std::vector<InstalledFile> packages = packages_in(inventory);
  if (packages.empty()) packages.push_back({inventory.artifact, installed_bytes(inventory)});
  return packages;
}

std::string largest_targets(const Inventory& inventory, const std::string& path) {
  std::map<std::string, std::uint64_t> totals;
  for (const Binary& binary : inventory.binaries) {
    if (!binary.path.starts_with(path)) continue;
    for (const Module& module : binary.modules) {
      for (const Image& image : module.images) totals[target_name(image)] += image.stored_bytes;
    }
  }
  std::vector<std::pair<std::string, std::uint64_t>> ranked(totals.begin(), totals.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& row) { return row.second; });
  std::vector<std::string> names;
  names.reserve(ranked.size());
  for (const auto& [target, bytes] : ranked)
    names.push_back(fmt::format("{} ({})", target, human_bytes(bytes)));
  return names.empty() ? "" : fmt::format(" Its GPU code, as installed: {}.", in_words(names, 4));
}

}  // namespace

std::vector<Finding> check_size_limits(const Inventory& inventory, const policy::Settings& settings,
                                       const catalog::Catalog& catalog) {
  std::vector<Finding> findings;
  const auto hold = [&](const InstalledFile& file, std::optional<std::uint64_t> limit,
                        std::string_view verb, std::optional<std::uint64_t> Demand::* measure) {
    if (!limit || file.bytes <= *limit) return;
    findings.push_back(
        make_finding(FindingCode::size_limit, file.path,
                     fmt::format("It {} {}, which is {} over the limit of {} bytes.{}", verb,
                                 human_bytes(file.bytes), human_bytes(file.bytes - *limit),
                                 with_commas(*limit), largest_targets(inventory, file.path)),
                     {}, catalog));
    findings.back().demand.*measure = file.bytes;
    std::vector<std::string> gpus;
    for (const Device& gpu : settings.gpus) add_once(gpus, gpu.name);
    const std::string named = gpus.empty() ? "" : " --gpu " + join(gpus, ",");
    findings.back().fix =
        measure == &Demand::bytes
            ? fmt::format(
                  "`gpuship size {} --fit {}{}` finds the least costly way under the limit.",
                  shell_word(file.path), *limit, named)
            : fmt::format("`gpuship size {}{}` shows what each cut would save.",
                          shell_word(file.path), named);
  };
  for (const InstalledFile& file : downloads_in(inventory))
    hold(file, settings.max_size, "is", &Demand::bytes);
  hold({inventory.artifact, installed_bytes(inventory)}, settings.max_installed_size, "installs",
       &Demand::installed_bytes);
  return findings;
}

}  // namespace gpuship::findings
