#include "compat/loader/model.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/nested_path.h"
#include "base/text.h"
#include "compat/loader/binder.h"
#include "compat/loader/by_hand.h"
#include "compat/loader/links.h"
#include "compat/loader/stand_ins.h"
#include "model/library_names.h"

namespace gpuship::loader {
namespace {

// A framework's row, and the folder that it is installed into.
using Installed = std::pair<const catalog::Framework*, std::string>;

std::set<const Loadable*> gpu_users(const Inventory& input, const Links& links) {
  std::vector<const Loadable*> pending;
  for (const Binary& binary : input.binaries) {
    if (const Loadable* file = links.file_at(binary.path)) pending.push_back(file);
  }
  for (const Loadable& file : input.loadables) {
    if (std::ranges::any_of(file.needed, is_of_gpu_toolkit)) pending.push_back(&file);
  }
  std::set<const Loadable*> users;
  while (!pending.empty()) {
    const Loadable* file = pending.back();
    pending.pop_back();
    if (users.insert(file).second)
      std::ranges::copy(links.linkers_of(*file), std::back_inserter(pending));
  }
  return users;
}

class Model {
 public:
  Model(const Inventory& input, const Search& search, Finder& finder,
        const catalog::Catalog& catalog, Resolved& resolved)
      : input_(input),
        search_(search),
        finder_(finder),
        catalog_(catalog),
        resolved_(resolved),
        is_installation_(is_installation(input)),
        owners_(input.packages),
        requirements_(input),
        links_(input),
        gpu_users_(gpu_users(input, links_)),
        hand_loads_(input, owners_, requirements_, finder) {
    for (const System& image : input.systems) {
      System& system = images_.emplace_back(image);
      if (!search.system.library_path.empty()) system.library_path = search.system.library_path;
      system.glibc = search.system.glibc;
    }
  }

  Loading run() {
    std::vector<const Loadable*> files;
    for (const Loadable& file : input_.loadables) {
      if (matters(file)) files.push_back(&file);
    }
    for (const Loadable* file : files) note_framework(*file);
    for (const Loadable* file : files) {
      if (file->symbols->is_python_module || file->use.kind != PythonUse::Kind::none ||
          links_.linkers_of(*file).empty())
        load(*file);
    }
    for (const Loadable* file : files) {
      if (!loading_.files.contains(file->path)) load(*file);
    }
    return std::move(loading_);
  }

 private:
  const System& system_of(const Loadable& file) const {
    const auto image = std::ranges::find_if(
        images_, [&](const System& each) { return file.path.starts_with(each.root); });
    return image == images_.end() ? search_.system : *image;
  }

  // An operating system has thousands of files that have nothing to do with GPUs or Python.
  bool matters(const Loadable& file) const {
    if (!file.symbols || contains(file.path, "/stubs/") || is_driver_library(file.soname))
      return false;
    if (!is_installation_) return true;
    const std::string_view inner = std::string_view(file.path).substr(system_of(file).root.size());
    if (contains(inner, "!") && !is_file(file.path) && !is_installed(owners_.of(file.path)))
      return false;
    const Package* package = owners_.of(file.path);
    return file.symbols->is_python_module || gpu_users_.contains(&file) ||
           (package != nullptr && package->kind == Package::Kind::python);
  }

  const Places& places_of(const Loadable& file) {
    const System& system = system_of(file);
    return places_.try_emplace(&system, input_, system, finder_).first->second;
  }

  std::optional<Installed> framework_at(std::string_view path) const {
    const std::string folder = folder_of(path);
    for (const catalog::Framework& row : catalog_.frameworks) {
      if (("/" + folder).ends_with("/" + row.folder))
        return Installed{&row,
                         normal_path(folder.substr(0, folder.size() - row.folder.size()) + "./")};
    }
    return std::nullopt;
  }

  // A package that links or requires a framework imports it before its own libraries.
  void note_framework(const Loadable& file) {
    const Package* package = owners_.of(file.path);
    if (package == nullptr) return;
    if (const auto own = framework_at(file.path)) {
      frameworks_.emplace(package, *own);
      for (const compat::Want& want : requirements_.on(package)) frameworks_.emplace(want.by, *own);
    }
    for (const Loadable* library : links_.linked_by(file)) {
      if (const auto linked = framework_at(library->path)) frameworks_.emplace(package, *linked);
    }
  }

  FindByHand by_hand_for(const Loadable& root, const Process& process) {
    return [this, &root, &process](const std::string& name, const Found& user) {
      return hand_loads_.library(name, user, root, process);
    };
  }

  std::size_t open(Process& process, const Found& found) {
    const std::size_t first = process.objects().size();
    const FindByHand by_hand = by_hand_for(*found.file, process);
    const std::size_t root = process.open(found, by_hand);
    binder_.bind(process, root, first,
                 [&](std::uint64_t key) { return hand_loads_.exporter(key, *found.file); });
    for (std::size_t index = first; index < process.objects().size(); ++index)
      look_for_stand_ins(process, index, by_hand, input_, finder_, catalog_);
    return root;
  }

  Process bare_process(const Loadable& file) {
    const Places& places = places_of(file);
    const Found user{&file, &input_};
    const bool is_installed_there =
        !places.system().root.empty() || is_file(file.path) || is_tried_in_folder(file);
    const System& system = places.system();
    return {places, system.is_there && is_installed_there &&
                        (file.windows ? !system.dlls.empty()
                                      : places.in_system("libc.so.6", user).has_value())};
  }

  // Its faults are not the input's, and what it links is there for every extension.
  void start_python(Process& process, const std::string& prefix, const Loadable& file) {
    const Places& places = places_of(file);
    const Found user{&file, &input_};
    const auto start = [&](const std::optional<Found>& found) {
      if (found && found->file != nullptr) process.make_global(process.open(*found, nullptr));
    };
    if (!prefix.empty()) start(places.at(prefix + "/bin", "python3", user));
    for (const std::string& written : places.system().preloads) {
      const std::string path = places.from_root(written);
      if (contains(written, "/"))
        start(places.at(folder_of(path), std::string(base_name(path)), user));
    }
    for (const char* name : {"libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2"}) {
      if (const auto found = process.sees_system() ? places.in_system(name, user) : std::nullopt)
        start(found->first);
    }
    for (Object& object : process.objects()) object.faults.clear();
  }

  // A release that we cannot tell is taken for the newest.
  std::vector<std::string> preloads_of(const catalog::Framework& row,
                                       const std::string& version) const {
    std::vector<std::string> libraries;
    for (const catalog::FrameworkPreload& each : catalog_.framework_preloads) {
      if (each.package == row.package && python::satisfies(version, each.releases) != false)
        libraries = each.libraries;
    }
    return libraries;
  }

  void import_framework(const Installed& installed, const Loadable& file, Process& process) {
    const auto& [row, site] = installed;
    const Places& places = places_of(file);
    const Found user{&file, &input_};
    const std::string own_folder = normal_path(site + "/" + row->folder);
    std::string cuda;
    std::string version;
    if (const auto first = places.at(own_folder, row->first, user);
        first && first->file != nullptr) {
      process.make_global(open(process, *first));
      if (const Package* package = owners_.of(first->file->path)) version = package->version;
      for (const std::string& name : first->file->needed) {
        if (numbered_name(name).stem == "cudart") cuda = numbered_name(name).major;
      }
    }
    for (const std::string& entry :
         cuda.empty() ? std::vector<std::string>() : preloads_of(*row, version)) {
      for (const std::string& pattern : row->preload_in) {
        const std::string folder =
            replace_all(replace_all(pattern, "{name}", folder_of(entry)), "{cuda}", cuda);
        const auto found = places.first_like(normal_path(fmt::format("{}/{}", site, folder)),
                                             std::string(base_name(entry)), user);
        if (!found || found->file == nullptr) continue;
        // An error here is swallowed, and what failed to load is not there afterwards.
        Process trial = process;
        if (!fails(trial, open(trial, *found))) process = std::move(trial);
        break;
      }
    }
    if (const auto last = places.at(own_folder, row->last, user); last && last->file != nullptr)
      open(process, *last);
  }

  static bool fails(const Process& process, std::size_t root) {
    return std::ranges::any_of(process.closure(root), [&](std::size_t index) {
      return std::ranges::any_of(process.objects()[index].faults, &Fault::stops_loading);
    });
  }

  // A process as it is when Python comes to an extension.
  const Process& start_for(const Loadable& file, const std::optional<Installed>& framework) {
    static const RE2 in_environment(R"((?:(.*)/)?lib(?:64)?/python3[^/]*/)");
    const std::string path = NestedPath(file.path).flattened();
    std::string prefix;
    if (re2::StringPiece rest(path); RE2::Consume(&rest, in_environment, &prefix) && prefix.empty())
      prefix = ".";
    Process process = bare_process(file);
    const auto key =
        std::tuple(&system_of(file), file.host, process.sees_system(), prefix, framework);
    if (const auto known = starts_.find(key); known != starts_.end()) return known->second;
    start_python(process, prefix, file);
    if (framework) import_framework(*framework, file, process);
    return starts_.emplace(key, std::move(process)).first->second;
  }

  void load(const Loadable& file) {
    const auto known = frameworks_.find(owners_.of(file.path));
    std::optional<Installed> framework;
    if (known != frameworks_.end()) framework = known->second;
    const bool is_alone = file.is_program || file.windows;
    Process process = is_alone ? bare_process(file) : start_for(file, framework);
    std::size_t root = open(process, {&file, &input_});
    for (const std::size_t index : process.closure(root)) {
      if (is_alone || framework) break;
      framework = framework_at(process.objects()[index].file().path);
      if (!framework) continue;
      process = start_for(file, framework);
      root = open(process, {&file, &input_});
    }
    record(process, root);
  }

  std::vector<std::size_t> faults_below(const Process& process, std::size_t root) {
    std::set<std::size_t> faults;
    for (const std::size_t index : process.closure(root)) {
      for (const Fault& fault : process.objects()[index].faults) {
        const auto [entry, is_new] = fault_numbers_.try_emplace(fault, loading_.faults.size());
        if (is_new) loading_.faults.push_back(fault);
        faults.insert(entry->second);
      }
    }
    return {faults.begin(), faults.end()};
  }

  void record(const Process& process, std::size_t root) {
    for (const std::size_t index : process.closure(root)) {
      const Object& object = process.objects()[index];
      for (const auto& [name, link] : object.links) {
        if (link) resolved_.try_emplace({&object.file(), name}, process.objects()[*link].found);
      }
      if (object.found.source != &input_) continue;
      const auto [entry, is_new] = loading_.files.try_emplace(object.file().path);
      LoadedFile& loaded = entry->second;
      if (index != root && !is_new && (loaded.is_root || loaded.faults.empty())) continue;
      std::vector<std::size_t> faults = faults_below(process, index);
      // A library that loads for one of its users is sound.
      if (is_new || index == root || faults.empty())
        loaded = {std::move(faults), index == root, gpu_users_.contains(&object.file())};
    }
  }

  const Inventory& input_;
  const Search& search_;
  Finder& finder_;
  const catalog::Catalog& catalog_;
  Resolved& resolved_;
  bool is_installation_;
  Owners owners_;
  compat::Requirements requirements_;
  Links links_;
  std::set<const Loadable*> gpu_users_;
  HandLoads hand_loads_;
  Binder binder_;
  std::vector<System> images_;
  std::map<const System*, Places> places_;
  std::map<const Package*, Installed> frameworks_;
  std::map<std::tuple<const System*, std::string, bool, std::string, std::optional<Installed>>,
           Process>
      starts_;
  std::map<Fault, std::size_t> fault_numbers_;
  Loading loading_{.modelled = true};
};

}  // namespace

bool is_installation(const Inventory& input) {
  return !input.systems.empty() || std::ranges::any_of(input.packages, &Package::installed);
}

Loading model_loading(const Inventory& input, const Search& search, Finder& finder,
                      const catalog::Catalog& catalog, Resolved& resolved) {
  return Model(input, search, finder, catalog, resolved).run();
}

}  // namespace gpuship::loader
