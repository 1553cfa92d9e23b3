#include "slim/kernel_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/nested_path.h"
#include "compat/kernel_data.h"
#include "compat/select.h"
#include "formats/amd/data_layout.h"

namespace gpuship::slim {
namespace {

bool is_amd(const Device& gpu) {
  return gpu.vendor == Vendor::amd;
}

// The code inside outranks the name.
bool has_code_for(const Binary& binary, const std::vector<Device>& gpus) {
  return std::ranges::any_of(binary.modules, [&](const Module& module) {
    return std::ranges::any_of(gpus, [&](const Device& gpu) {
      return compat::select(module, gpu).load != compat::Load::missing;
    });
  });
}

using Paths = std::set<std::string, std::less<>>;

// It is judged as loose code, and not as a set of kernel data.
void add_code_of_hipsparselt(const Inventory& inventory, const std::vector<Device>& gpus,
                             Paths& paths) {
  std::map<std::string_view, std::vector<const Binary*>> by_folder;
  for (const Binary& binary : inventory.binaries) {
    const std::size_t end = binary.path.rfind("hipsparselt/library/");
    if (end != std::string::npos && !amd::tensile_chip(binary.path).empty())
      by_folder[std::string_view(binary.path).substr(0, end)].push_back(&binary);
  }
  for (const auto& [folder, files] : by_folder) {
    const bool serves_all = std::ranges::all_of(gpus, [&, &all = files](const Device& gpu) {
      return !is_amd(gpu) || std::ranges::any_of(all, [&](const Binary* file) {
        return has_code_for(*file, {gpu});
      });
    });
    for (const Binary* file : files) {
      if (serves_all && is_data_for_other_chips(file->path, gpus) && !has_code_for(*file, gpus))
        paths.insert(file->path);
    }
  }
}

// "aotriton.images/amd-gfx90a", with all before it. Empty for a file in no pack.
std::string_view pack_of(std::string_view path) {
  constexpr std::string_view kPacks = "aotriton.images/amd-gfx";
  const std::size_t at = path.rfind(kPacks);
  return at == std::string_view::npos ? "" : path.substr(0, path.find('/', at + kPacks.size()));
}

// What only describes the code that goes: Tensile's catalogs, and the rest of an AOTriton pack.
void add_leftovers(const Inventory& inventory, Paths& paths) {
  std::map<std::string, bool, std::less<>> goes_whole;  // by pack, or by folder and chip
  const auto group_of = [](std::string_view path) {
    const std::string chip = amd::tensile_chip(path);
    return chip.empty() ? std::string(pack_of(path))
                        : fmt::format("{}/{}", NestedPath(path).parent(), chip);
  };
  std::set<std::string_view> archives;
  for (const Binary& binary : inventory.binaries) {
    bool& whole = goes_whole.try_emplace(group_of(binary.path), true).first->second;
    whole = whole && paths.contains(binary.path);
    archives.insert(NestedPath(binary.path).archive());
  }
  goes_whole.erase("");
  for (const InstalledFile& file : inventory.files) {
    const std::string_view name = base_name(file.path);
    const bool describes =
        pack_of(file.path).empty()
            ? !name.ends_with(".co") && !name.ends_with(".hsaco")
            : name == "__signature__" || name.ends_with(".aks2") || archives.contains(file.path);
    const auto group = describes ? goes_whole.find(group_of(file.path)) : goes_whole.end();
    if (group != goes_whole.end() && group->second) paths.insert(file.path);
  }
}

}  // namespace

bool is_data_for_other_chips(const std::string& path, const std::vector<Device>& gpus) {
  const auto file = amd::data_file(path);
  const std::string chip = file ? file->target.chip : amd::tensile_chip(path);
  return !chip.empty() && std::ranges::any_of(gpus, is_amd) &&
         std::ranges::none_of(
             gpus, [&](const Device& gpu) { return compat::is_named_for({.chip = chip}, gpu); });
}

Paths unneeded_kernel_data(const Inventory& inventory, const std::vector<Device>& gpus) {
  std::set<std::pair<amd::DataLibrary, std::string>> serving;
  for (const compat::DataSet& set : compat::find_data_sets(inventory)) {
    if (std::ranges::all_of(gpus,
                            [&](const Device& gpu) { return !is_amd(gpu) || serves(set, gpu); }))
      serving.emplace(set.library, set.folder);
  }
  std::map<std::string_view, const Binary*> binaries;
  for (const Binary& binary : inventory.binaries) binaries[binary.path] = &binary;

  Paths paths;
  for (const Remark& remark : inventory.remarks) {
    const auto file =
        remark.kind == Remark::Kind::kernel_data ? amd::data_file(remark.path) : std::nullopt;
    if (!file || !serving.contains({file->library, file->folder}) ||
        !is_data_for_other_chips(remark.path, gpus))
      continue;
    const auto binary = binaries.find(remark.path);
    if (binary != binaries.end() ? !has_code_for(*binary->second, gpus) : !file->holds_code())
      paths.insert(remark.path);
  }
  add_code_of_hipsparselt(inventory, gpus, paths);
  if (!paths.empty()) add_leftovers(inventory, paths);
  return paths;
}

}  // namespace gpuship::slim
