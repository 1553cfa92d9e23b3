#include "compat/roles.h"

#include <set>

namespace gpuship::compat {

std::vector<FileRole> roles_of(const std::vector<Library>& libraries) {
  std::set<Vendor> with_required_file;
  for (const Library& library : libraries) {
    if (!library.alternatives && !library.parts.empty()) with_required_file.insert(library.vendor);
  }
  const auto role_of = [&](const Library& library) {
    if (library.parts.empty()) return FileRole::host_picked;
    if (!library.alternatives) return FileRole::required;
    return with_required_file.contains(library.vendor) ? FileRole::optional : FileRole::alternative;
  };
  std::vector<FileRole> roles;
  roles.reserve(libraries.size());
  for (const Library& library : libraries) roles.push_back(role_of(library));
  return roles;
}

}  // namespace gpuship::compat
