#include "compat/kernel_faults.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "compat/facts.h"

namespace gpuship::compat {
namespace {

// The kernels of the -rdc sources that the link left out, which are a module-gap already.
std::set<std::string_view> kernels_of_missing_parts(const Library& library, const Device& gpu,
                                                    const catalog::Catalog& catalog) {
  std::set<std::string_view> kernels;
  if (library.links.empty()) return kernels;
  const std::vector<Outcome> outcomes = outcomes_on(library, gpu, catalog);
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    const auto& names = library.parts[index].module->kernel_names;
    if (!compat::loads(outcomes[index].load)) kernels.insert(names.begin(), names.end());
  }
  return kernels;
}

std::vector<KernelFault> faults_of(LoadedImage loaded) {
  std::vector<KernelFault> faults;
  const std::vector<Kernel>* own = kernels_of(*loaded.module, *loaded.image);
  if (own == nullptr) return faults;

  struct Elsewhere {
    bool real = false;
    bool only_traps = true;
    bool here = false;
  };
  std::unordered_map<std::string_view, Elsewhere> kernels;
  for (const Image& sibling : loaded.module->images) {
    const std::vector<Kernel>* theirs = kernels_of(*loaded.module, sibling);
    if (theirs == nullptr || theirs == own) continue;
    for (const Kernel& kernel : *theirs) {
      Elsewhere& elsewhere = kernels[kernel.name];
      elsewhere.real = elsewhere.real || kernel.body == Body::real;
      elsewhere.only_traps = elsewhere.only_traps && kernel.body == Body::traps;
    }
  }
  for (const Kernel& kernel : *own) {
    const auto found = kernels.find(kernel.name);
    if (found != kernels.end()) found->second.here = true;
    const Elsewhere elsewhere = found != kernels.end() ? found->second : Elsewhere();
    if (is_stub(kernel.body) && elsewhere.real)
      faults.push_back({KernelFault::Kind::stub, kernel.name, loaded});
    if (kernel.body == Body::traps && elsewhere.only_traps && !loaded.module->original)
      faults.push_back({KernelFault::Kind::traps, kernel.name, loaded});
  }
  for (const auto& [name, elsewhere] : kernels) {
    if (!elsewhere.here) faults.push_back({KernelFault::Kind::absent, name, loaded});
  }
  return faults;
}

}  // namespace

std::vector<LoadedImage> loaded_images(const Library& library, const Device& gpu,
                                       const catalog::Catalog& catalog) {
  std::vector<LoadedImage> loaded;
  std::set<const Module*> seen;
  const auto add = [&](const Module* module) {
    const Image* image = compat::select(*module, gpu).image;
    if (image != nullptr && seen.insert(module).second) loaded.push_back({module, image});
  };
  const std::vector<Outcome> outcomes = outcomes_on(library, gpu, catalog);
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    const Part& part = library.parts[index];
    if (!compat::loads(outcomes[index].load)) continue;
    if (library.links.empty()) {
      loaded.push_back({part.module, outcomes[index].image});
    } else if (part.links.empty() || outcomes[index].relinked) {
      add(part.module);
    } else {
      for (const std::size_t link : part.links) add(library.links[link]);
    }
  }
  return loaded;
}

std::vector<KernelFault> stubs_in_fallbacks(const Library& library, const Device& gpu) {
  std::vector<KernelFault> faults;
  for (const Part& part : library.parts) {
    const std::vector<Image>& images = part.module->images;
    if (std::ranges::all_of(images, [](const Image& each) { return each.stubbed.empty(); }))
      continue;
    const Image* image = compat::select(*part.module, gpu).image;
    const bool is_past_it = std::ranges::any_of(images, [&](const Image& each) {
      return each.target.variant != Variant::plain && each.target.sm < gpu.sm;
    });
    if (image == nullptr || !is_past_it) continue;
    for (const std::string_view kernel : image->stubbed)
      faults.push_back({KernelFault::Kind::stub, kernel, {part.module, image}});
  }
  return faults;
}

std::vector<KernelFault> KernelFaults::on(const Device& gpu) {
  const std::set<std::string_view> reported = kernels_of_missing_parts(library_, gpu, catalog_);
  std::vector<KernelFault> faults;
  for (const LoadedImage loaded : loaded_images(library_, gpu, catalog_)) {
    const auto [entry, is_new] = by_image_.try_emplace(loaded.image);
    if (is_new) entry->second = faults_of(loaded);
    for (const KernelFault& fault : entry->second) {
      if (fault.kind != KernelFault::Kind::absent || !reported.contains(fault.kernel))
        faults.push_back(fault);
    }
  }
  return faults;
}

}  // namespace gpuship::compat
