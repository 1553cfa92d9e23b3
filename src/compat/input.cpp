#include "compat/input.h"

#include <algorithm>

#include "base/nested_path.h"
#include "compat/bindings.h"
#include "compat/cpu_builds.h"
#include "compat/kpack.h"
#include "compat/same_cuda.h"

namespace gpuship::compat {

Input::Input(const Inventory& inventory, const loader::Closure& closure,
             const catalog::Catalog& catalog, bool intent_is_stated, ThreadPool* pool)
    : inventory_(inventory),
      closure_(closure),
      intent_is_stated_(intent_is_stated),
      owners_(inventory.packages),
      links_(inventory),
      requirements_(inventory),
      load_problems_(closure.loading, {inventory, owners_, links_, requirements_, catalog}),
      cpu_builds_(find_cpu_builds(inventory, owners_, catalog)),
      libraries_(group_libraries(rejoin_kpack(inventory, rejoined_), catalog, owners_)),
      alternatives_(find_alternatives(libraries_, catalog)),
      data_sets_(find_data_sets(inventory)) {
  roles_ = roles_of(libraries_, inventory, owners_, links_, closure, catalog);
  std::vector<const Package*> with_data(data_sets_.size());
  std::ranges::transform(data_sets_, with_data.begin(),
                         [&](const DataSet& set) { return owners_.of(set.one_file); });
  packages_ = find_gpu_packages(libraries_, with_data, inventory, owners_, links_, load_problems_);
  for (GpuPackage& package : packages_)
    package.refusal = refusal_of(package, libraries_, requirements_, catalog);
  for (const Library& library : libraries_) {
    intents_.emplace_back(library, catalog, pool);
    vendors_.insert(library.vendor);
    hosts_[library.host].names.insert(base_name(library.path));
    hosts_[library.host].platforms.insert(library.binaries.front()->platform);
  }
  if (!data_sets_.empty()) vendors_.insert(Vendor::amd);
  if (vendors_.empty() && !intent_is_stated)
    bound_library_ = compat::bound_library(inventory, catalog);
  for (const Remark& remark : inventory.remarks) {
    if (remark.kind == Remark::Kind::unloadable) refused_.insert(remark.path);
    if (remark.kind == Remark::Kind::unreadable) whole_ = false;
    if (remark.kind == Remark::Kind::compiles_at_run_time) compiles_at_run_time_ = true;
  }
}

bool Input::rests_on_cpu_build() const {
  return !cpu_builds_.empty() && std::ranges::all_of(libraries_, [](const Library& library) {
    return library.vendor_file != nullptr || library.parts.empty() || library.alternatives;
  });
}

bool Input::has_host_file(Vendor vendor) const {
  return std::ranges::any_of(libraries_, [&](const Library& library) {
    return library.vendor == vendor && !library.alternatives && !library.parts.empty();
  });
}

std::optional<Version> Input::declared_toolkit(Vendor vendor) const {
  for (const Package& package : inventory_.packages) {
    if (const auto& toolkit = vendor == Vendor::amd ? package.rocm : package.cuda) return toolkit;
  }
  return std::nullopt;
}

bool Input::is_outside(const Library& library) const {
  const auto used = closure_.dependencies.find(library.path);
  return used != closure_.dependencies.end() && !used->second.inside;
}

bool Input::is_refused_by_loader(const Library& library) const {
  return refused_.contains(library.path);
}

bool Input::has_twin_for(const Library& library, const std::string& host) const {
  const auto found = hosts_.find(host);
  if (found == hosts_.end()) return false;
  const auto& [names, platforms] = found->second;
  return names.contains(base_name(library.path)) || platforms.size() > 1 ||
         !platforms.contains(library.binaries.front()->platform);
}

bool Input::is_only_for_others(Vendor vendor) const {
  if (vendors_.empty() || vendors_.contains(vendor)) return false;
  return !compiles_at_run_time_ ||
         std::ranges::any_of(libraries_, [](const Library& each) { return !each.parts.empty(); });
}

}  // namespace gpuship::compat
