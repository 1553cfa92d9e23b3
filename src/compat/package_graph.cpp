#include "compat/package_graph.h"
#include <algorithm>
#include <map>

namespace gpuship::compat {
namespace {

using ByPackage = std::map<const Package*, GpuPackage>;

// A package stands on what it links. A requirement may be for one corner of it, and so counts only
// for a framework: one that declares a toolkit, that others link or require too, or that is all
// there is to stand on.
void add_direct_bases(ByPackage& packages, const Inventory& inventory, const Owners& owners,
                      const loader::Links& links) {
  std::set<const Package*> frameworks;
  for (const Loadable& file : inventory.loadables) {
    const Package* user = owners.of(file.path);
    for (const Loadable* library : links.linked_by(file)) {
      const Package* base = owners.of(library->path);
      if (base == nullptr || base == user || !packages.contains(base) || !packages.contains(user))
        continue;
      packages.at(user).stands_on.insert(base);
      frameworks.insert(base);
    }
  }
  std::multimap<std::string, const Package*> by_name;
  for (const auto& [package, own] : packages) {
    if (package != nullptr) by_name.emplace(normal_package_name(package->name), package);
  }
  std::map<const Package*, std::set<const Package*>> requirers;
  for (const auto& [name, package] : by_name) {
    for (const Package::Requirement& requirement : package->requirements) {
      for (auto [next, end] = by_name.equal_range(requirement.name); next != end; ++next) {
        if (next->second != package) requirers[next->second].insert(package);
      }
    }
  }
  for (const auto& [base, users] : requirers) {
    const bool is_framework = frameworks.contains(base) || base->cuda || base->rocm ||
                              users.size() > 1 || users.size() + 1 == by_name.size();
    if (!is_framework) continue;
    for (const Package* user : users) packages.at(user).stands_on.insert(base);
  }
}

void add_unloadable(ByPackage& packages, const std::set<std::string_view>& with_kernels,
                    const Owners& owners, const LoadProblems& load_problems) {
  for (const auto& [path, file] : load_problems.files()) {
    const LoadProblem* problem = load_problems.of_file(path);
    if (problem == nullptr || file.stake != Stake::needed || with_kernels.contains(path)) continue;
    const Package* package = owners.of(path);
    GpuPackage& own = packages.try_emplace(package, GpuPackage{package}).first->second;
    if (own.load_problem != nullptr &&
        std::pair(own.load_problem->effect, own.imports_in_spite_of_it) <=
            std::pair(problem->effect, !file.stops_package))
      continue;
    own.load_problem = problem;
    own.imports_in_spite_of_it = !file.stops_package;
  }
  for (const auto& [path, file] : load_problems.files()) {
    const LoadProblem* problem = load_problems.of_file(path);
    const auto own = problem == nullptr ? packages.end() : packages.find(problem->package);
    if (own != packages.end()) own->second.is_at_fault = true;
  }
}

void add_indirect_bases(ByPackage& packages) {
  for (auto& [package, own] : packages) {
    std::vector<const Package*> bases(own.stands_on.begin(), own.stands_on.end());
    for (std::size_t next = 0; next < bases.size(); ++next) {
      for (const Package* base : packages.at(bases[next]).stands_on) {
        if (base != package && own.stands_on.insert(base).second) bases.push_back(base);
      }
    }
    for (const Package* base : bases) ++packages.at(base).dependents;
  }
}

}  // namespace

std::vector<GpuPackage> find_gpu_packages(const std::vector<Library>& libraries,
                                          const std::vector<const Package*>& others,
                                          const Inventory& inventory, const Owners& owners,
                                          const loader::Links& links,
                                          const LoadProblems& load_problems) {
  ByPackage packages;
  std::set<std::string_view> with_kernels;
  std::set<const Package*> with_vendor_file;
  for (const Library& library : libraries) {
    if (!library.parts.empty()) with_kernels.insert(library.path);
    GpuPackage& own =
        packages.try_emplace(library.package, GpuPackage{library.package, false, true})
            .first->second;
    if (library.vendor_file != nullptr) with_vendor_file.insert(library.package);
    if (library.vendor_file == nullptr && !library.alternatives) own.is_vendors = false;
  }
  for (auto& [package, own] : packages)
    own.is_vendors = own.is_vendors && with_vendor_file.contains(package);
  for (const Package* package : others) packages.try_emplace(package, GpuPackage{package});
  for (const Remark& remark : inventory.remarks) {
    // A compiler that is called from the library at stake is no way around that library.
    if (remark.kind != Remark::Kind::compiles_at_run_time || with_kernels.contains(remark.path))
      continue;
    const Package* package = owners.of(remark.path);
    GpuPackage& own = packages.try_emplace(package, GpuPackage{package}).first->second;
    // A vendor's library comes with bitcode and helpers of its own. Python that compiles shows that
    // the package only bundles it, as Triton does CUPTI.
    if (own.is_vendors && !remark.path.ends_with(".py")) continue;
    own.compiles_at_run_time = true;
    own.is_vendors = false;
  }
  for (const Loadable& file : inventory.loadables) {
    const auto own = packages.find(owners.of(file.path));
    if (file.compiler && own != packages.end()) own->second.compilers.push_back(&file);
  }
  add_unloadable(packages, with_kernels, owners, load_problems);
  add_direct_bases(packages, inventory, owners, links);
  add_indirect_bases(packages);
  std::vector<GpuPackage> ranked;
  ranked.reserve(packages.size());
  for (auto& [package, own] : packages) ranked.push_back(std::move(own));
  std::ranges::stable_sort(ranked, {}, [](const GpuPackage& each) {
    const bool is_framework = each.package != nullptr && (each.package->cuda || each.package->rocm);
    return std::tuple(each.is_vendors, !is_framework, SIZE_MAX - each.dependents);
  });
  return ranked;
}

}  // namespace gpuship::compat
