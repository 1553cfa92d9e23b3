#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "model/inventory.h"

namespace gpuship::loader {

// Which host files of one input link or open which. It points into the inventory.
class Links {
 public:
  using Files = std::vector<const Loadable*>;

  explicit Links(const Inventory& inventory);

  // Null for what is no shared library or program.
  const Loadable* file_at(std::string_view path) const;
  const Files& linked_by(const Loadable& user) const { return of(user).linked; }
  const Files& linkers_of(const Loadable& library) const { return of(library).linkers; }
  const Files& openers_of(const Loadable& library) const { return of(library).openers; }

 private:
  struct Edges {
    Files linked;
    Files linkers;
    Files openers;
  };

  const Edges& of(const Loadable& file) const { return edges_[&file - files_.data()]; }

  const std::vector<Loadable>& files_;
  std::vector<Edges> edges_;
  std::map<std::string_view, const Loadable*> by_path_;
};

}  // namespace gpuship::loader
