#pragma once

#include <deque>
#include <memory_resource>
#include <set>
#include <unordered_map>

#include "commands/diff/diff.h"
#include "compat/library.h"
#include "formats/object/demangle.h"

namespace gpuship::diff {

// Kernels that both releases have, and that a GPU could run only in the first. By their new names.
struct Losses {
  std::set<std::string_view> absent;
  std::set<std::string_view> stubbed;
};

class KernelComparison {
 public:
  KernelComparison(const Inventory& before, const Inventory& after,
                   const catalog::Catalog& catalog);

  // Without `stubbed`, which depends on the GPUs.
  const KernelChanges& changes() const { return changes_; }
  Losses losses_on(const Device& gpu) const;

 private:
  // Each name is looked up once, and then goes by its number for every GPU.
  struct Named {
    std::string_view name;
    bool in_old = false;
    bool in_new = false;
    std::optional<std::size_t> successor;
  };

  // Targets and releases mostly list their kernels in one order, so `likely` saves a lookup.
  std::size_t number_of(std::string_view name, std::size_t likely);
  // Returns how many names that side has.
  std::size_t number_kernels(const std::vector<compat::Library>& libraries, bool Named::* side);
  // By number. Of several copies of a kernel, the one that does the most.
  std::vector<std::optional<Body>> bodies_on(const std::vector<compat::Library>& libraries,
                                             const Device& gpu) const;
  // Kernels pair up if their keys have the same name and, where they have one, another version.
  void pair_up(object::LibraryKernel (*key_of)(std::string_view));

  const catalog::Catalog& catalog_;
  std::deque<Binary> rejoined_;
  std::vector<compat::Library> before_;
  std::vector<compat::Library> after_;
  std::vector<Named> named_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::string_view, std::size_t> numbers_{&arena_};
  std::unordered_map<const std::vector<Kernel>*, std::vector<std::size_t>> numbers_in_;
  KernelChanges changes_;
};

}  // namespace gpuship::diff
