#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compat/loader/fault.h"
#include "compat/loader/finder.h"

// Which file each library's name leads to, by the rules of ld.so(8). docs/loading.md has the order.
namespace gpuship::loader {

// One file system, as a loader sees it: this machine's, a container image's, or an archive's.
class Places {
 public:
  Places(const Inventory& input, const System& system, Finder& finder)
      : input_(input), system_(system), finder_(finder) {}

  const System& system() const { return system_; }
  // `folder` may be on disk, in an image or in an archive.
  std::optional<Found> at(const std::string& folder, const std::string& name,
                          const Found& user) const;
  // The first in a folder whose name fits the pattern.
  std::optional<Found> first_like(const std::string& folder, const std::string& pattern,
                                  const Found& user) const;
  // A path that the system's files or variables name.
  std::string from_root(const std::string& path) const;
  // The same folder, through all links, so that ".." leads where it does for the kernel.
  std::string real_folder(const std::string& folder) const;
  // What absolute paths in this file are relative to.
  std::string root_for(const Loadable& file) const;
  // By ld.so.cache and then in the default folders, with the folder that it is found in.
  std::optional<std::pair<Found, std::string>> in_system(const std::string& name,
                                                         const Found& user) const;

 private:
  std::string through_links(const std::string& path) const;

  const Inventory& input_;
  const System& system_;
  Finder& finder_;
};

// A file that is loaded.
struct Object {
  Found found;
  Route route = Route::run_path;
  std::vector<std::string> run_path;
  std::vector<std::string> inherited;  // the DT_RPATH of those that brought it in
  // Of each name that it needs. Nothing for one that was not found.
  std::map<std::string, std::optional<std::size_t>, std::less<>> links;
  std::vector<Fault> faults;

  const Loadable& file() const { return *found.file; }
};

// A library that a package may load by its path before anything asks for its name.
struct ByHand {
  Found found;
  bool before_system = false;
  std::optional<Fault::Kind> doubt;
};
using FindByHand = std::function<std::optional<ByHand>(const std::string&, const Found& user)>;

struct Hit {
  Found found;
  Route route = Route::run_path;
  std::string folder;
  std::optional<Fault::Kind> doubt;
};

// What one process has loaded. A copy goes its own way.
class Process {
 public:
  // `sees_system` is for a system whose C library is there for this CPU, or for Windows itself.
  Process(const Places& places, bool sees_system) : places_(&places), sees_system_(sees_system) {}

  // As dlopen, or as starting the program if it is the first. Returns its index.
  std::size_t open(const Found& found, const FindByHand& by_hand);
  void make_global(std::size_t object);
  // What a name would lead to if `user` opened it at run time, without loading it.
  std::optional<Hit> peek(const std::string& name, std::size_t user, const FindByHand& by_hand);
  // The driver's libraries and those of Windows are taken to be there, and are not read.
  bool is_given(const std::string& name, const Loadable& user) const;

  // It and all that it links, breadth first.
  std::vector<std::size_t> closure(std::size_t object) const;
  const std::vector<std::size_t>& global() const { return global_; }
  std::vector<Object>& objects() { return objects_; }
  const std::vector<Object>& objects() const { return objects_; }
  bool sees_system() const { return sees_system_; }
  const System& system() const { return places_->system(); }

 private:
  std::optional<Hit> in_folders(const std::vector<std::string>& folders, Route route,
                                const std::string& name, const Object& user) const;
  std::optional<Hit> on_paths(const std::string& name, const Object& user) const;
  std::optional<Hit> search_dll(const std::string& name, const Object& user,
                                const FindByHand& by_hand, bool at_run_time) const;
  std::optional<Hit> search(const std::string& name, const Object& user, const FindByHand& by_hand,
                            bool at_run_time) const;
  std::size_t add(const Hit& hit, std::vector<std::string> inherited);
  void link(std::size_t user, const std::string& name, const FindByHand& by_hand);

  const Places* places_;
  bool sees_system_;
  std::vector<Object> objects_;
  std::map<std::string, std::size_t, std::less<>> by_name_;
  std::vector<std::size_t> global_;
};

}  // namespace gpuship::loader
