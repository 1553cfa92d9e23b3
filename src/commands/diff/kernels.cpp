#include "commands/diff/kernels.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "compat/kernel_faults.h"
#include "compat/kpack.h"

namespace gpuship::diff {

using compat::Library;

KernelComparison::KernelComparison(const Inventory& before, const Inventory& after,
                                   const catalog::Catalog& catalog)
    : catalog_(catalog),
      before_(compat::group_libraries(compat::rejoin_kpack(before, rejoined_), catalog)),
      after_(compat::group_libraries(compat::rejoin_kpack(after, rejoined_), catalog)) {
  changes_.before = number_kernels(before_, &Named::in_old);
  changes_.after = number_kernels(after_, &Named::in_new);
  for (std::size_t number = 0; number < named_.size(); ++number) {
    Named& kernel = named_[number];
    if (kernel.in_old && kernel.in_new) {
      kernel.successor = number;
    } else {
      (kernel.in_old ? changes_.removed : changes_.added).push_back(kernel.name);
    }
  }
  std::ranges::sort(changes_.removed);
  std::ranges::sort(changes_.added);
  pair_up([](std::string_view name) { return object::LibraryKernel{object::stable_name(name)}; });
  pair_up([](std::string_view name) {
    return object::library_kernel(name).value_or(object::LibraryKernel());
  });
}

std::size_t KernelComparison::number_of(std::string_view name, std::size_t likely) {
  if (likely < named_.size() && named_[likely].name == name) return likely;
  const auto [entry, is_new] = numbers_.try_emplace(name, named_.size());
  if (is_new) named_.push_back({name});
  return entry->second;
}

std::size_t KernelComparison::number_kernels(const std::vector<Library>& libraries,
                                             bool Named::* side) {
  for (const Library& library : libraries) {
    for (const compat::Part& part : library.parts) {
      for (const Image& image : part.module->images) {
        if (!image.kernels) continue;
        std::vector<std::size_t>& numbers = numbers_in_[&*image.kernels];
        numbers.clear();
        numbers.reserve(image.kernels->size());
        if (image.kernels->size() > numbers_.bucket_count())
          numbers_.reserve(2 * image.kernels->size());
        for (const Kernel& kernel : *image.kernels) {
          numbers.push_back(number_of(kernel.name, numbers.empty() ? 0 : numbers.back() + 1));
          named_[numbers.back()].*side = true;
        }
      }
    }
  }
  return static_cast<std::size_t>(std::ranges::count(named_, true, side));
}

std::vector<std::optional<Body>> KernelComparison::bodies_on(const std::vector<Library>& libraries,
                                                             const Device& gpu) const {
  std::vector<std::optional<Body>> bodies(named_.size());
  for (const Library& library : libraries) {
    for (const auto [module, image] : compat::loaded_images(library, gpu, catalog_)) {
      const std::vector<Kernel>* kernels = kernels_of(*module, *image);
      const auto numbers = numbers_in_.find(kernels);
      for (std::size_t index = 0; numbers != numbers_in_.end() && index < kernels->size();
           ++index) {
        std::optional<Body>& body = bodies[numbers->second[index]];
        body = std::min(body.value_or((*kernels)[index].body), (*kernels)[index].body);
      }
    }
  }
  return bodies;
}

void KernelComparison::pair_up(object::LibraryKernel (*key_of)(std::string_view)) {
  std::map<std::string, std::deque<std::string_view>> candidates;
  for (const std::string_view name : changes_.added) candidates[key_of(name).name].push_back(name);
  candidates.erase("");
  std::unordered_set<std::string_view> taken;
  std::erase_if(changes_.removed, [&](std::string_view name) {
    const object::LibraryKernel key = key_of(name);
    const auto found = candidates.find(key.name);
    if (found == candidates.end() || found->second.empty() ||
        (!key.version.empty() && key.version == key_of(found->second.front()).version))
      return false;
    named_[numbers_.at(name)].successor = numbers_.at(found->second.front());
    taken.insert(found->second.front());
    found->second.pop_front();
    return true;
  });
  changes_.renamed +=
      std::erase_if(changes_.added, [&](std::string_view name) { return taken.contains(name); });
}

Losses KernelComparison::losses_on(const Device& gpu) const {
  const auto then = bodies_on(before_, gpu);
  const auto now = bodies_on(after_, gpu);
  Losses losses;
  for (std::size_t number = 0; number < named_.size(); ++number) {
    const std::optional<Body>& was = then[number];
    const std::optional<std::size_t>& successor = named_[number].successor;
    if (!was || !successor || is_stub(*was)) continue;
    const std::optional<Body>& is = now[*successor];
    if (!is) {
      losses.absent.insert(named_[*successor].name);
    } else if (was == Body::real && is_stub(*is)) {
      losses.stubbed.insert(named_[*successor].name);
    }
  }
  return losses;
}

}  // namespace gpuship::diff
