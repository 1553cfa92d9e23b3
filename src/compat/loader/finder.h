#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compat/loader/follow.h"

namespace gpuship::loader {

struct Found {
  const Loadable* file = nullptr;  // null if the source, where it should be, cannot be read
  const Inventory* source = nullptr;
};

// Finds the file for a library's name. Whatever it scans stays valid for as long as it lives.
class Finder {
 public:
  // Without a search it looks only in the inventory that it is asked about.
  explicit Finder(const Search* search) : search_(search) {}

  // `folders` are the user's search paths, with $ORIGIN filled in.
  std::optional<Found> find(const std::string& name, const Found& user,
                            const std::vector<std::string>& folders, const Inventory& input);

  const Inventory& scanned(const std::string& path);

 private:
  struct Index {
    std::multimap<std::string, const Loadable*> by_name;
    std::map<std::string, const Loadable*> by_real_path;
  };

  // Paths by file name. Packages have an empty one.
  using Files = std::multimap<std::string, std::string>;

  const Files& files_in(const std::string& folder, bool deep);
  std::optional<Found> find_among(const Files& files, const std::string& name,
                                  const Loadable& user);
  const Index& index_of(const Inventory& inventory);
  std::optional<Found> find_in(const Inventory& inventory, const std::string& name,
                               const Loadable& user, const std::string& folder);
  std::optional<Found> find_on_disk(const std::string& path, const Loadable& user);
  std::optional<Found> find_in_prefix(const std::string& prefix, const std::string& name,
                                      const Loadable& user);

  const Search* search_;
  std::map<const Inventory*, Index> indexes_;
  std::map<std::string, Inventory> scans_;
  std::map<std::string, std::string> first_names_;  // by real path
  std::map<std::pair<std::string, bool>, Files> folders_;
};

}  // namespace gpuship::loader
