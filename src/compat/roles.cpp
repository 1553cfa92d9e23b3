#include "compat/roles.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/nested_path.h"
#include "compat/name_clues.h"
#include "compat/nvidia.h"
#include "model/library_names.h"

namespace gpuship::compat {
namespace {

using Why = RoleEvidence::Kind;

bool has_only_specific_targets(const Library& library) {
  return !library.parts.empty() && std::ranges::all_of(library.parts, [](const Part& part) {
    return is_architecture_specific(as_built(*part.module));
  });
}

Standing optional_by(Why kind, std::string_view subject = {}) {
  return {FileRole::optional, {kind, std::string(subject)}};
}

// Gives each host file, with GPU code or without, its own role, and passes it on along its links.
class HostRoles {
 public:
  HostRoles(const std::vector<Library>& libraries, const Inventory& inventory,
            const loader::Links& links, const catalog::Catalog& catalog)
      : links_(links), catalog_(catalog) {
    for (const Library& library : libraries) {
      if (const Loadable* file = links.file_at(library.path)) libraries_[file] = &library;
    }
    const auto give = [&](FileRole role, bool by_python_alone) {
      loader::Links::Files reached;
      for (const Loadable& file : inventory.loadables) {
        const std::optional<Standing> own = roles_.contains(&file) ? std::nullopt : by_itself(file);
        if (!own || own->role != role || (by_python_alone && own->evidence.kind != Why::python))
          continue;
        roles_.emplace(&file, *own);
        reached.push_back(&file);
      }
      pass_on(reached, role);
    };
    give(FileRole::required, true);
    for (const auto& [file, library] : libraries_) {
      if (roles_.contains(file) && !library->parts.empty() && library->package != nullptr &&
          library->vendor_file == nullptr)
        with_imported_code_.insert(library->package);
    }
    give(FileRole::required, false);
    give(FileRole::optional, false);
  }

  Standing of(const Loadable& file) const {
    const auto found = roles_.find(&file);
    return found == roles_.end() ? Standing() : found->second;
  }

 private:
  // Nothing if it is only what the files that link it are.
  std::optional<Standing> by_itself(const Loadable& file) const {
    using Use = PythonUse::Kind;
    const RoleEvidence by_python{Why::python, {}, file.use};
    if (file.use.kind == Use::at_import) return Standing{FileRole::required, by_python};
    const Library* library = library_of(file);
    if (library != nullptr && has_only_specific_targets(*library))
      return optional_by(Why::specific_targets);
    if (library != nullptr && names_a_target(base_name(file.path), catalog_))
      return optional_by(Why::target_in_name);
    if (file.use.kind == Use::plain) return Standing{FileRole::required, by_python};
    if (!links_.linkers_of(file).empty()) return std::nullopt;
    if (file.use.kind != Use::none) return Standing{FileRole::optional, by_python};
    // A library without kernels that opens others, as cuDNN's does, has nothing but them to run.
    for (const Loadable* opener : links_.openers_of(file)) {
      if (const Library* own = library_of(*opener); own != nullptr && !own->parts.empty())
        return optional_by(Why::opened, base_name(opener->path));
    }
    // A compiler can fold a short name into instructions, where no search finds it.
    if (library != nullptr && with_imported_code_.contains(library->package) &&
        base_name(file.path).starts_with("lib"))
      return optional_by(Why::not_linked);
    return Standing();
  }

  void pass_on(loader::Links::Files& reached, FileRole role) {
    const Why why = role == FileRole::required ? Why::linked : Why::linked_by_optional;
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const std::string user(base_name(reached[next]->path));
      for (const Loadable* library : links_.linked_by(*reached[next])) {
        if (roles_.emplace(library, Standing{role, {why, user}}).second) reached.push_back(library);
      }
    }
  }

  const Library* library_of(const Loadable& file) const {
    const auto found = libraries_.find(&file);
    return found == libraries_.end() ? nullptr : found->second;
  }

  const loader::Links& links_;
  const catalog::Catalog& catalog_;
  std::map<const Loadable*, const Library*> libraries_;
  std::map<const Loadable*, Standing> roles_;
  std::set<const Package*> with_imported_code_;
};

std::set<const Package*> packages_with_compiler(const Inventory& inventory, const Owners& owners) {
  std::set<const Package*> packages;
  for (const Remark& remark : inventory.remarks) {
    if (remark.kind == Remark::Kind::compiles_at_run_time) packages.insert(owners.of(remark.path));
  }
  return packages;
}

}  // namespace

std::string_view name_of(FileRole role) {
  constexpr std::array kNames = {"required", "optional", "alternative", "build-time"};
  return kNames.at(static_cast<std::size_t>(role));
}

std::vector<Standing> roles_of(const std::vector<Library>& libraries, const Inventory& inventory,
                               const Owners& owners, const loader::Links& links,
                               const loader::Closure& closure, const catalog::Catalog& catalog) {
  const HostRoles host_roles(libraries, inventory, links, catalog);
  std::set<const Package*> with_shared_library;
  for (const Loadable& file : inventory.loadables) with_shared_library.insert(owners.of(file.path));
  const std::set<const Package*> with_compiler = packages_with_compiler(inventory, owners);
  std::set<Vendor> with_host_code;
  std::set<std::string_view> used_by_others;  // the vendors' libraries, by name
  for (const Library& library : libraries) {
    if (!library.alternatives && !library.parts.empty()) with_host_code.insert(library.vendor);
    const Loadable* file = links.file_at(library.path);
    const auto is_another = [&](const Loadable* user) {
      return catalog.vendor_file(base_name(user->path)) != library.vendor_file;
    };
    if (library.vendor_file != nullptr &&
        (closure.dependencies.contains(library.path) || is_installed(library.package) ||
         (file != nullptr && std::ranges::any_of(links.linkers_of(*file), is_another))))
      used_by_others.insert(library.vendor_file->name);
  }

  const auto role_of = [&](const Library& library) -> Standing {
    // Beside other code they may be extras or test data.
    if (library.alternatives) {
      const bool beside_more =
          with_host_code.contains(library.vendor) ||
          (library.package != nullptr && with_compiler.contains(library.package));
      return {beside_more ? FileRole::optional : FileRole::alternative, {Why::loose_files}};
    }
    const Binary& first = *library.binaries.front();
    if (first.format == FileFormat::object && with_shared_library.contains(library.package))
      return {FileRole::build_time, {Why::static_archive}};
    if (first.format == FileFormat::executable && library.package != nullptr &&
        library.package->kind == Package::Kind::python)
      return {FileRole::build_time, {Why::tool}};
    if (library.vendor_file != nullptr && !library.vendor_file->feature.empty() &&
        used_by_others.contains(library.vendor_file->name))
      return optional_by(Why::feature, library.vendor_file->feature);
    const Loadable* file = links.file_at(library.path);
    return file == nullptr ? Standing() : host_roles.of(*file);
  };
  std::vector<Standing> roles(libraries.size());
  std::ranges::transform(libraries, roles.begin(), role_of);
  return roles;
}

}  // namespace gpuship::compat
