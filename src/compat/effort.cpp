#include "compat/effort.h"

#include <algorithm>
#include <map>

#include "base/nested_path.h"
#include "compat/select.h"

namespace gpuship::compat {

Effort effort_for(std::string_view path, std::span<const Module> modules,
                  const std::vector<Device>& gpus, const catalog::Catalog& catalog) {
  const auto count = [&](Role role) {
    return static_cast<std::size_t>(std::ranges::count(modules, role, &Module::role));
  };
  const std::size_t plain = count(Role::registered);
  // Only names tell which of several device links a module went into.
  if (gpus.empty() || plain + count(Role::linked) == 0 || count(Role::linked) > 1 ||
      plain + count(Role::linked) + count(Role::prelink) != modules.size())
    return Effort::all;
  const catalog::VendorFile* vendor = catalog.vendor_file(base_name(path));
  Effort effort = Effort::one_kernel;
  for (const Device& gpu : gpus) {
    std::map<Load, std::size_t> loads;
    for (const Module& module : modules) {
      if (module.vendor != Vendor::nvidia || gpu.vendor != Vendor::nvidia || module.original)
        return Effort::all;
      if (may_hold_code(module)) ++loads[select(module, gpu).load];
    }
    if (loads.size() == 1 && loads.contains(Load::native)) continue;
    // A library for one feature has no say in whether a start is slow.
    if (vendor == nullptr || plain != modules.size() || loads[Load::native] < 2 ||
        loads[Load::unknown] > 0 || (loads[Load::jit] > 0 && vendor->feature.empty()))
      return Effort::all;
    effort = Effort::sample_of_names;
  }
  return effort;
}

}  // namespace gpuship::compat
