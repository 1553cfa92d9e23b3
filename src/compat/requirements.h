#pragma once

#include <map>
#include <set>
#include <vector>

#include "formats/python/requirement.h"
#include "model/inventory.h"

namespace gpuship::compat {

// One requirement of an installed package, held against what is installed beside it.
struct Want {
  const Package* by = nullptr;
  const Package::Requirement* requirement = nullptr;
  const Package* installed = nullptr;  // null if there is none of that name
  bool is_met = false;
};

// The requirements among an input's installed Python packages. It points into the inventory.
class Requirements {
 public:
  explicit Requirements(const Inventory& inventory);

  const std::vector<const Package*>& packages() const { return packages_; }
  // Those that apply on this platform, with those of the extras that it asks of others.
  const std::vector<Want>& of(const Package* package) const;
  // What any package asks of this one.
  std::vector<Want> on(const Package* package) const;
  // All that it requires, directly or not, and by its own extras too.
  std::set<const Package*> reach(const Package& package) const;
  // The one of that name that `beside` would import.
  const Package* named(std::string_view name, const Package& beside) const;

 private:
  void add_wants(const Package& package, const Package& source, const std::string& extra,
                 std::set<std::pair<const Package*, std::string>>& seen);
  python::MarkerValues values_for(const Package& package) const;

  bool in_image_;
  python::MarkerValues platform_;
  std::multimap<std::string, const Package*, std::less<>> by_name_;
  std::map<const Package*, std::vector<Want>> wants_;
  std::vector<const Package*> packages_;
};

}  // namespace gpuship::compat
