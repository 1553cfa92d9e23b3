#include "commands/slim/kernel_data.h"

#include <algorithm>
#include <map>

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

}  // namespace

bool is_data_for_other_chips(const std::string& path, const std::vector<Device>& gpus) {
  const auto file = amd::data_file(path);
  return file && !file->target.chip.empty() && std::ranges::any_of(gpus, is_amd) &&
         std::ranges::none_of(gpus, [&](const Device& gpu) {
           return compat::is_named_for({.chip = file->target.chip}, gpu);
         });
}

std::set<std::string> unneeded_kernel_data(const Inventory& inventory,
                                           const std::vector<Device>& gpus) {
  std::set<std::pair<amd::DataLibrary, std::string>> serving;
  for (const compat::DataSet& set : compat::find_data_sets(inventory)) {
    if (std::ranges::all_of(gpus,
                            [&](const Device& gpu) { return !is_amd(gpu) || serves(set, gpu); }))
      serving.emplace(set.library, set.folder);
  }
  std::map<std::string_view, const Binary*> binaries;
  for (const Binary& binary : inventory.binaries) binaries[binary.path] = &binary;

  std::set<std::string> paths;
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
  return paths;
}

}  // namespace gpuship::slim
