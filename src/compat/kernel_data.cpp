#include "compat/kernel_data.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/nested_path.h"
#include "compat/select.h"

namespace gpuship::compat {
namespace {

using amd::DataLibrary;

bool serves_gpu(const Target& target, const Device& gpu) {
  return !target.chip.empty() && fits({.kind = ImageKind::amdgpu, .target = target}, gpu);
}

void add_bare_rocblas(const Inventory& inventory, std::vector<DataSet>& sets) {
  if (std::ranges::count(sets, DataLibrary::rocblas, &DataSet::library) > 0) return;
  for (const Binary& binary : inventory.binaries) {
    const std::string_view name = base_name(binary.path);
    if (name.starts_with("librocblas.so") || name.starts_with("librocblas-") ||
        name == "rocblas.dll")
      sets.push_back({DataLibrary::rocblas, binary.path, {}, {}, binary.path});
  }
}

}  // namespace

bool is_tensile(const DataSet& set) {
  return set.library == DataLibrary::rocblas || set.library == DataLibrary::hipblaslt;
}

bool is_absent(const DataSet& set) {
  return set.indexes.empty() && set.code.empty();
}

std::vector<DataSet> find_data_sets(const Inventory& inventory) {
  std::map<std::string_view, const Binary*> binaries;
  for (const Binary& binary : inventory.binaries) binaries[binary.path] = &binary;
  std::map<std::pair<DataLibrary, std::string>, std::pair<std::set<Target>, std::set<Target>>>
      found;
  std::map<std::string, std::string> one_file;  // by folder
  for (const Remark& remark : inventory.remarks) {
    const auto file =
        remark.kind == Remark::Kind::kernel_data ? amd::data_file(remark.path) : std::nullopt;
    if (!file) continue;
    const auto binary = binaries.find(remark.path);
    // Such as the __signature__ in each of AOTriton's packs.
    if (file->holds_code() && binary == binaries.end()) continue;
    auto& [indexes, code] = found[{file->library, file->folder}];
    one_file.try_emplace(file->folder, remark.path);
    // The objects inside outrank the name: a pack need not hold each chip that its name covers.
    if (file->is_index) {
      indexes.insert(file->target);
    } else if (binary != binaries.end() && !file->target.chip.empty()) {
      for (const Module& module : binary->second->modules) {
        for (const Image& image : module.images) code.insert(image.target);
      }
    } else {
      code.insert(file->target);
    }
  }
  std::vector<DataSet> sets;
  sets.reserve(found.size());
  for (const auto& [key, targets] : found) {
    sets.push_back({key.first,
                    key.second,
                    {targets.first.begin(), targets.first.end()},
                    {targets.second.begin(), targets.second.end()},
                    one_file.at(key.second)});
  }
  add_bare_rocblas(inventory, sets);
  return sets;
}

bool is_named_for(const Target& named, const Device& gpu) {
  // An AOTriton pack such as gfx110x.
  const std::size_t wildcard = named.chip.find('x', 3);
  if (wildcard == std::string::npos) return serves_gpu(named, gpu);
  return named.chip.size() == gpu.amd.chip.size() &&
         gpu.amd.chip.starts_with(named.chip.substr(0, wildcard));
}

bool serves(const DataSet& set, const Device& gpu) {
  const bool indexed = std::ranges::any_of(set.indexes, [&](const Target& target) {
    return target.chip.empty() || serves_gpu(target, gpu);
  });
  return (indexed || !is_tensile(set)) && std::ranges::any_of(set.code, [&](const Target& target) {
           return serves_gpu(target, gpu);
         });
}

bool is_required(const DataSet& set, const std::vector<DataSet>& all, const Device& gpu) {
  // Distributions put the data in a package of its own.
  if (!is_tensile(set) || is_absent(set)) return false;
  // Frameworks use rocBLAS where hipBLASLt has nothing.
  return set.library == DataLibrary::rocblas ||
         std::ranges::none_of(all, [&](const DataSet& other) {
           return other.library == DataLibrary::rocblas && serves(other, gpu);
         });
}

}  // namespace gpuship::compat
