#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "compat/loader/search.h"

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

  // In `folders`, then anywhere in the input, then elsewhere.
  std::optional<Found> find(const std::string& name, const Found& user,
                            const std::vector<std::string>& folders, const Inventory& input);

  // The file at a path on this machine, through all links.
  std::optional<Found> on_disk(const std::string& path, const Loadable& user);
  // In a folder of an archive, which has no links left, so that a longer version will do too.
  std::optional<Found> in_folder(const Inventory& inventory, const std::string& folder,
                                 const std::string& name, const Loadable& user);
  // Those that lie closest to their user first.
  std::vector<const Loadable*> anywhere_in(const Inventory& inventory, const std::string& name,
                                           const Loadable& user);
  // In the prefixes and the other inputs.
  std::optional<Found> elsewhere(const std::string& name, const Loadable& user);
  // The paths of the libraries in the input and the prefixes, by name.
  const std::map<std::string, std::string>& libraries_around(const Inventory& input);

  const Inventory& scanned(const std::string& path);

 private:
  struct Index {
    std::multimap<std::string, const Loadable*> by_name;
    std::map<FileIdentity, std::vector<const Loadable*>> by_identity;
  };

  // Paths by file name. Packages have an empty one.
  using Files = std::multimap<std::string, std::string>;

  bool leaves_input() const { return search_ != nullptr && search_->leaves_input(); }
  const Files& files_in(const std::string& folder, bool deep);
  std::optional<Found> find_among(const Files& files, const std::string& name,
                                  const Loadable& user);
  const Index& index_of(const Inventory& inventory);
  std::optional<Found> closest_in(const Inventory& inventory, const std::string& name,
                                  const Loadable& user);
  std::optional<Found> find_in_prefix(const std::string& prefix, const std::string& name,
                                      const Loadable& user);

  const Search* search_;
  std::map<const Inventory*, Index> indexes_;
  std::map<std::string, Inventory> scans_;
  std::map<FileIdentity, std::string> first_names_;
  std::map<std::string, std::optional<FileStatus>> statuses_;
  std::map<std::pair<std::string, bool>, Files> folders_;
  std::map<const Inventory*, std::map<std::string, std::string>> around_;
};

}  // namespace gpuship::loader
