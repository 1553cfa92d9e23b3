#include "compat/input.h"

#include <algorithm>

#include "base/nested_path.h"
#include "compat/kpack.h"

namespace gpuship::compat {

Input::Input(const Inventory& inventory, const loader::Closure& closure,
             const catalog::Catalog& catalog)
    : inventory_(inventory),
      closure_(closure),
      libraries_(group_libraries(rejoin_kpack(inventory, rejoined_), catalog)),
      roles_(roles_of(libraries_)),
      data_sets_(find_data_sets(inventory)) {
  for (const Library& library : libraries_) {
    intents_.emplace_back(library, catalog);
    vendors_.insert(library.vendor);
    hosts_[library.host].names.insert(base_name(library.path));
    hosts_[library.host].platforms.insert(library.binaries.front()->platform);
  }
  if (!data_sets_.empty()) vendors_.insert(Vendor::amd);
  for (const Remark& remark : inventory.remarks) {
    if (remark.kind == Remark::Kind::unloadable) refused_.insert(remark.path);
    if (remark.kind == Remark::Kind::unreadable) whole_ = false;
    if (remark.kind == Remark::Kind::compiles_at_run_time) compiles_at_run_time_ = true;
  }
}

bool Input::has_required_file(Vendor vendor) const {
  return std::ranges::any_of(libraries_, [&](const Library& library) {
    return library.vendor == vendor && role_of(library) == FileRole::required;
  });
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
         std::ranges::any_of(roles_, [](FileRole role) { return role != FileRole::host_picked; });
}

}  // namespace gpuship::compat
