#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "compat/alternatives.h"
#include "compat/intent.h"
#include "compat/kernel_data.h"
#include "compat/load_problems.h"
#include "compat/loader/follow.h"
#include "compat/package_graph.h"
#include "compat/roles.h"

namespace gpuship::compat {

// An inventory, with all that the engine works out once for every GPU. It points into its arguments
// and into itself.
class Input {
 public:
  // The inventory must already hold the code of the closure's libraries. `intent_is_stated` is for
  // a policy or an arch list, which outranks each guess at what the builder meant.
  Input(const Inventory& inventory, const loader::Closure& closure, const catalog::Catalog& catalog,
        bool intent_is_stated = false, ThreadPool* pool = nullptr);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  const Inventory& inventory() const { return inventory_; }
  const loader::Closure& closure() const { return closure_; }
  const std::vector<Library>& libraries() const { return libraries_; }
  const std::vector<DataSet>& data_sets() const { return data_sets_; }
  // That it has code or kernel data for.
  const std::set<Vendor>& vendors() const { return vendors_; }

  const std::vector<GpuPackage>& packages() const { return packages_; }
  const Package* owner_of(std::string_view path) const { return owners_.of(path); }
  const std::vector<const Package*>& cpu_builds() const { return cpu_builds_; }
  // All its other kernels are in vendors' libraries, which do nothing by themselves.
  bool rests_on_cpu_build() const;
  const Requirements& requirements() const { return requirements_; }
  const LoadProblems& load_problems() const { return load_problems_; }
  bool intent_is_stated() const { return intent_is_stated_; }

  const Standing& standing_of(const Library& library) const { return roles_[index_of(library)]; }
  const Alternative& alternative_of(const Library& library) const {
    return alternatives_[index_of(library)];
  }
  const Intent& intent_of(const Library& library) const { return intents_[index_of(library)]; }
  bool has_host_file(Vendor vendor) const;
  // By an installed framework.
  std::optional<Version> declared_toolkit(Vendor vendor) const;
  // A library that the input uses, and that is not part of it.
  bool is_outside(const Library& library) const;
  bool is_refused_by_loader(const Library& library) const;
  // A package for several platforms carries the same library once for each, and an image for
  // several a whole file system.
  bool has_twin_for(const Library& library, const std::string& host) const;

  bool is_whole() const { return whole_; }
  bool compiles_at_run_time() const { return compiles_at_run_time_; }
  // Of an input without GPU code that is only another package's bindings: that package.
  const std::string& bound_library() const { return bound_library_; }
  // All that was built ahead of time is for other vendors.
  bool is_only_for_others(Vendor vendor) const;

 private:
  // The libraries that were built for one CPU.
  struct HostFiles {
    std::set<std::string_view> names;
    std::set<std::string_view> platforms;
  };

  std::size_t index_of(const Library& library) const { return &library - libraries_.data(); }

  const Inventory& inventory_;
  const loader::Closure& closure_;
  bool intent_is_stated_;
  Owners owners_;
  loader::Links links_;
  Requirements requirements_;
  LoadProblems load_problems_;
  std::vector<const Package*> cpu_builds_;
  std::deque<Binary> rejoined_;
  std::vector<Library> libraries_;
  std::vector<Standing> roles_;
  std::vector<Alternative> alternatives_;
  std::vector<GpuPackage> packages_;
  std::vector<Intent> intents_;
  std::vector<DataSet> data_sets_;
  std::set<Vendor> vendors_;
  std::map<std::string_view, HostFiles> hosts_;
  std::set<std::string_view> refused_;
  std::string bound_library_;
  bool whole_ = true;
  bool compiles_at_run_time_ = false;
};

}  // namespace gpuship::compat
