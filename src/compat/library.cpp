#include "compat/library.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/nested_path.h"
#include "base/text.h"
#include "compat/nvidia.h"
#include "formats/amd/data_layout.h"
#include "model/library_names.h"

namespace gpuship::compat {
namespace {

bool is_per_target_file(const Binary& binary) {
  if (binary.modules.size() != 1 || binary.modules.front().role != Role::loose) return false;
  return !binary.modules.front().images.empty() && has_one_architecture(binary.modules.front());
}

// The list of a link's inputs is filled in at run time, so shared kernel names have to tell.
void find_links(Library& library) {
  std::map<std::string_view, std::set<std::size_t>> links_of_kernel;
  for (std::size_t link = 0; link < library.links.size(); ++link) {
    for (const std::string_view name : library.links[link]->kernel_names) {
      links_of_kernel[name].insert(link);
    }
  }
  for (Part& prelink : library.prelinks) {
    // The kernel in the fewest links is the most telling: templates can be in several.
    for (const std::string_view name : prelink.module->kernel_names) {
      const auto found = links_of_kernel.find(name);
      if (found != links_of_kernel.end() &&
          (prelink.links.empty() || found->second.size() < prelink.links.size())) {
        prelink.links.assign(found->second.begin(), found->second.end());
      }
    }
    if (prelink.links.empty()) {
      prelink.links.resize(library.links.size());
      std::iota(prelink.links.begin(), prelink.links.end(), 0);
    }
  }
}

void add_linked_parts(Library& library, const std::vector<Part>& linked) {
  find_links(library);
  std::vector<bool> covered(linked.size());
  for (const Part& prelink : library.prelinks) {
    const Content content = prelink.module->content;
    // Device functions matter by themselves only where the link is still to come.
    if (content == Content::nothing || (content == Content::functions && !linked.empty())) continue;
    library.parts.push_back(prelink);
    for (const std::size_t link : prelink.links) covered[link] = true;
  }
  for (std::size_t link = 0; link < linked.size(); ++link) {
    if (!covered[link] && may_hold_code(*linked[link].module))
      library.parts.push_back(linked[link]);
  }
}

// Nobody ships such a file for the driver, which cannot load it. Users link it, or nvJitLink does.
bool is_for_a_later_link(const Module& module) {
  return module.role == Role::loose && !module.images.empty() &&
         std::ranges::count(module.images, ImageKind::lto, &Image::kind) ==
             std::ssize(module.images);
}

// Host code has nothing to pick from where all its fatbins for several GPUs have the same targets,
// as in TensorFlow. Such a list must be a full one, which reaches as far back as the file's others.
void adopt_unregistered_fatbins(Library& library) {
  std::vector<Part> fatbins;
  std::set<std::vector<std::string>> lists;
  for (const Binary* binary : library.binaries) {
    for (const Module& module : binary->modules) {
      if (module.role != Role::host_picked || module.vendor != library.vendor ||
          has_one_architecture(as_built(module)))
        continue;
      fatbins.push_back({binary, &module});
      lists.insert(target_names({&as_built(module)}));
    }
  }
  if (lists.size() != 1 || library.vendor_file != nullptr) return;
  const Module& first = as_built(*fatbins.front().module);
  const bool is_full = std::ranges::all_of(library.parts, [&](const Part& part) {
    return oldest_target(first) <= oldest_target(as_built(*part.module));
  });
  if (!is_full || is_architecture_specific(first) ||
      std::ranges::count(first.images, ImageKind::lto, &Image::kind) > 0)
    return;
  std::ranges::copy(fatbins, std::back_inserter(library.parts));
  std::erase_if(library.host_picked,
                [](const Module* module) { return !has_one_architecture(as_built(*module)); });
}

void sort_modules(Library& library, bool beside_other_code) {
  std::vector<Part> linked;
  for (const Binary* binary : library.binaries) {
    for (const Module& module : binary->modules) {
      if (module.vendor != library.vendor) continue;
      ++library.module_count;
      if (beside_other_code && is_for_a_later_link(module)) continue;
      if (module.role == Role::host_picked) {
        library.host_picked.push_back(&module);
      } else if (module.role == Role::prelink) {
        library.prelinks.push_back({binary, &module});
      } else if (module.role == Role::linked) {
        library.links.push_back(&module);
        linked.push_back({binary, &module});
      } else if (may_hold_code(module)) {
        library.parts.push_back({binary, &module});
      }
    }
  }
  add_linked_parts(library, linked);
  adopt_unregistered_fatbins(library);
}

// From libcudart.so.12, auditwheel's libcudart-<hash>.so.12.8.90, cudart64_12.dll, cudart64_110.dll
// and the same forms of amdhip64. 0 for any other library.
unsigned runtime_major(std::string_view needed, Vendor vendor) {
  const std::string lower = lower_case(needed);
  std::string_view name = lower;
  strip_prefix(name, "lib");
  if (!strip_prefix(name, rules_of(vendor).runtime().library)) return 0;
  if (const std::size_t suffix = name.find(".so."); suffix != std::string_view::npos) {
    name.remove_prefix(suffix + 4);
  } else if (!strip_prefix(name, "64_") && !strip_prefix(name, "_")) {
    return 0;
  }
  return static_cast<unsigned>(
      parse_number(name.substr(0, std::min<std::size_t>(name.find_first_not_of("0123456789"), 2)))
          .value_or(0));
}

void find_toolkit(Library& library, const catalog::Catalog& catalog) {
  for (const Binary* binary : library.binaries) {
    for (const Module& module : binary->modules) {
      if (module.role == Role::host_picked || module.vendor != library.vendor) continue;
      for (const Module* version : {&module, &as_built(module)}) {
        for (const Image& image : version->images)
          library.toolkit = std::max(library.toolkit, toolkit_of(image, catalog));
      }
    }
  }
  if (library.host.empty()) return;
  library.runtime_major = library.toolkit.value_or(Version()).major;
  for (const Binary* binary : library.binaries) {
    for (const std::string& name : binary->needed) {
      library.runtime_major = std::max(library.runtime_major, runtime_major(name, library.vendor));
    }
  }
}

void add_libraries(const std::vector<const Binary*>& binaries, Vendor vendor, const Owners& owners,
                   std::vector<Library>& libraries) {
  // By the platform of the image that they are in, and by package.
  std::map<std::pair<std::string, const Package*>, Library> loose;
  for (const Binary* binary : binaries) {
    // Files in a ROCm library's own layout are judged as its kernel data.
    if (std::ranges::count(binary->modules, vendor, &Module::vendor) == 0 ||
        amd::data_file(binary->path))
      continue;
    if (is_per_target_file(*binary)) {
      loose[{binary->platform, owners.of(binary->path)}].binaries.push_back(binary);
      continue;
    }
    if (libraries.empty() || libraries.back().path != binary->archive ||
        libraries.back().vendor != vendor) {
      libraries.push_back({file_of(*binary), binary->host, vendor, binary->windows});
    }
    libraries.back().binaries.push_back(binary);
  }
  for (auto& [place, library] : loose) {
    library.path = common_place(library.binaries);
    library.vendor = vendor;
    library.alternatives = true;
    libraries.push_back(std::move(library));
  }
}

}  // namespace

std::vector<Library> group_libraries(const std::vector<const Binary*>& binaries,
                                     const catalog::Catalog& catalog, const Owners& owners) {
  std::vector<Library> libraries;
  for (const Vendor vendor : kVendors) add_libraries(binaries, vendor, owners, libraries);
  for (Library& library : libraries) {
    library.package = owners.of(library.binaries.front()->path);
    if (!library.alternatives) library.vendor_file = catalog.vendor_file(base_name(library.path));
    sort_modules(library, libraries.size() > 1);
    find_toolkit(library, catalog);
  }
  std::erase_if(libraries, [](const Library& library) {
    return library.parts.empty() && library.host_picked.empty();
  });
  return libraries;
}

bool is_bundled(const Library& library) {
  return NestedPath(library.path).parent().ends_with(".libs");
}

std::vector<const Module*> modules_of(const std::vector<const Part*>& parts) {
  std::vector<const Module*> modules;
  modules.reserve(parts.size());
  for (const Part* part : parts) modules.push_back(part->module);
  return modules;
}

std::vector<const Module*> modules_of(const Library& library) {
  if (library.parts.empty()) return library.host_picked;
  std::vector<const Module*> modules;
  modules.reserve(library.parts.size());
  for (const Part& part : library.parts) modules.push_back(part.module);
  return modules;
}

}  // namespace gpuship::compat
