// Which of a package's libraries its Python source loads, and how surely.
//
// Importing a package runs its __init__.py, the modules that this imports, and the functions that
// they call. So we follow imports and calls from there, and stop at each guard. A module that
// nothing imports may be one that users import themselves, and so counts as plain.
#include "scan/python_uses.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/nested_path.h"
#include "base/text.h"
#include "formats/python/source.h"

namespace gpuship::scan {
namespace {

using python::Guard;
using python::Mention;
using Use = PythonUse::Kind;

std::string_view stem_of_library(std::string_view path) {
  return base_name(path).substr(0, base_name(path).find('.'));
}

// "/site-packages/pkg/sub", for pkg/sub.py, pkg/sub/__init__.py and pkg/sub.abi3.so alike.
std::string module_path(std::string_view path) {
  path.remove_suffix(base_name(path).size() - stem_of_library(path).size());
  strip_suffix(path, "/__init__");
  return "/" + NestedPath(path).flattened();
}

std::string_view above(std::string_view module) {
  const std::size_t slash = module.rfind('/');
  return module.substr(0, slash == std::string_view::npos ? 0 : slash);
}

// The names that a string may have for a library.
struct LibraryNames {
  Loadable* file;
  std::string_view name = base_name(file->path);
  std::string_view stem = stem_of_library(file->path);
  std::string module = module_path(file->path);

  // `text` is the last name in the mention.
  bool has(const Mention& mention, std::string_view text) const {
    if (const std::size_t wildcard = text.find('*'); wildcard != std::string_view::npos) {
      return wildcard >= 2 && name.starts_with(text.substr(0, wildcard)) &&
             (text.starts_with(stem) || contains(text, ".so") || text.ends_with(".dll") ||
              text.ends_with(".pyd")) &&
             matches_glob(text, name);
    }
    if (text == stem || text == name ||
        (text.starts_with(stem) && text.substr(stem.size()) == ".so"))
      return true;
    if (mention.kind == Mention::Kind::argument && stem.starts_with("lib") &&
        text == stem.substr(3))
      return true;
    // As in import_module("pkg._C").
    if (!text.ends_with(stem)) return false;
    while (strip_prefix(text, ".")) {
    }
    return module.ends_with("/" + replace_all(text, ".", "/"));
  }
};

struct PythonModule {
  std::string path;    // by module_path
  std::string folder;  // that its relative imports start from
  std::string_view file;
  std::string_view top;  // the outermost package that it is in, or else itself
  bool adds_dll_folders = false;
  std::vector<Mention> mentions;
  std::map<std::string, std::vector<std::size_t>, std::less<>> by_function;  // its mentions
  std::set<std::size_t> in_sight;                            // all that it imports anywhere
  std::vector<std::vector<std::size_t>> imported;            // by each mention
  std::vector<std::pair<std::size_t, Loadable*>> libraries;  // with the mention of each
};

class ImportGraph {
 public:
  ImportGraph(const PythonScope& scope, ThreadPool& pool) {
    std::vector<const TextFile*> sources = scope.sources;
    std::erase_if(sources, [](const TextFile* text) { return is_a_test(text->path); });
    for (const TextFile* text : sources) {
      const std::string path = module_path(text->path);
      const bool is_package = base_name(text->path) == "__init__.py";
      modules_.push_back({path, std::string(is_package ? path : above(path)), text->path});
      by_path_.emplace(path, modules_.size() - 1);
      if (is_package) packages_.insert(path);
    }
    for (Loadable* library : scope.libraries) {
      const LibraryNames& names = libraries_.emplace_back(LibraryNames{library});
      extensions_.emplace(names.module, library);
      stems_.insert(names.stem);
      starts_.insert(names.name.substr(0, 2));
      if (names.stem.starts_with("lib")) stems_.insert(names.stem.substr(3));
    }
    pool.for_each(sources.size(),
                  [&](std::size_t index) { read(*sources[index], modules_[index]); });
  }

  void give_uses() {
    for (std::size_t index = 0; index < modules_.size(); ++index) {
      if (modules_[index].top == modules_[index].path) reach(index, "");
    }
    // NOLINTNEXTLINE(modernize-loop-convert): following one adds others
    for (std::size_t next = 0; next < queue_.size(); ++next) follow(queue_[next]);
    const std::vector<Use> of_modules = uses_of_modules();
    for (std::size_t index = 0; index < modules_.size(); ++index) {
      const PythonModule& module = modules_[index];
      for (const auto& [at, library] : module.libraries) {
        const Mention& mention = module.mentions[at];
        const Use use =
            is_run(index, mention) ? Use::at_import : std::min(use_of(mention), of_modules[index]);
        const bool by_name = mention.kind != Mention::Kind::import;
        if (std::pair(use, !by_name) <= std::pair(library->use.kind, !library->use.by_name))
          continue;
        library->use = {use, by_name, fmt::format("{}:{}", place_of(module), mention.line)};
      }
    }
    const bool adds = std::ranges::any_of(modules_, &PythonModule::adds_dll_folders);
    for (const LibraryNames& library : libraries_) library.file->use.adds_dll_folders = adds;
  }

 private:
  using Code = std::pair<std::size_t, std::string_view>;  // a module's top level, or a function

  bool may_be_a_library(std::string_view name) const {
    const std::size_t wildcard = name.find('*');
    return stems_.contains(name.substr(0, name.find('.'))) ||
           stems_.contains(name.substr(name.rfind('.') + 1)) ||
           (wildcard != std::string_view::npos && wildcard >= 2 &&
            starts_.contains(name.substr(0, 2)));
  }

  void read(const TextFile& text, PythonModule& module) const {
    module.top = top_of(module);
    const auto is_wanted = [&](std::string_view name) { return may_be_a_library(base_name(name)); };
    for (Mention& mention : python::read_source(text.read().bytes(), is_wanted).mentions) {
      const std::size_t before = module.libraries.size();
      std::vector<std::size_t> imported;
      if (mention.name.ends_with("add_dll_directory")) module.adds_dll_folders = true;
      if (mention.kind == Mention::Kind::import) {
        imported = resolve(mention.name, module);
      } else if (mention.kind != Mention::Kind::call) {
        const std::string_view name = base_name(mention.name);
        for (const LibraryNames& library : libraries_) {
          if (library.has(mention, name))
            module.libraries.emplace_back(module.mentions.size(), library.file);
        }
      }
      const bool is_plain_call =
          mention.kind == Mention::Kind::call && mention.guard <= Guard::rethrown;
      if (imported.empty() && module.libraries.size() == before && !is_plain_call) continue;
      module.by_function[mention.function].push_back(module.mentions.size());
      for (const std::size_t other : imported) module.in_sight.insert(other);
      module.mentions.push_back(std::move(mention));
      module.imported.push_back(std::move(imported));
    }
  }

  std::string_view top_of(const PythonModule& module) const {
    std::string_view top = module.path;
    for (std::string_view folder = module.folder; !folder.empty(); folder = above(folder)) {
      if (packages_.contains(folder)) top = folder;
    }
    return top;
  }

  static std::string_view place_of(const PythonModule& module) {
    return module.file.substr(above(module.top).size());
  }

  // Each package on the way is imported too. Notes an extension among them as the next mention's.
  std::vector<std::size_t> resolve(std::string_view name, PythonModule& from) const {
    std::string path(above(from.top));
    if (strip_prefix(name, ".")) path = from.folder;
    while (strip_prefix(name, ".")) path.resize(above(path).size());
    std::vector<std::size_t> found;
    for (const std::string_view part : split(name, ".")) {
      path.append("/").append(part);
      if (const auto module = by_path_.find(path); module != by_path_.end())
        found.push_back(module->second);
      for (auto [next, end] = extensions_.equal_range(path); next != end; ++next)
        from.libraries.emplace_back(from.mentions.size(), next->second);
    }
    return found;
  }

  void reach(std::size_t module, std::string_view function) {
    if (reached_.emplace(module, function).second) queue_.emplace_back(module, function);
  }

  bool is_run(std::size_t module, const Mention& mention) const {
    return mention.guard <= Guard::rethrown && reached_.contains({module, mention.function});
  }

  void follow(Code code) {
    const auto [index, function] = code;
    const PythonModule& module = modules_[index];
    const auto own = module.by_function.find(function);
    if (own == module.by_function.end()) return;
    std::set<std::string_view> calls;
    for (const std::size_t at : own->second) {
      const Mention& mention = module.mentions[at];
      if (mention.guard > Guard::rethrown) continue;
      for (const std::size_t imported : module.imported[at]) reach(imported, "");
      if (mention.kind == Mention::Kind::call) calls.insert(mention.name);
    }
    const auto call_into = [&](std::size_t other) {
      for (const std::string_view name : calls) {
        if (modules_[other].by_function.contains(name)) reach(other, name);
      }
    };
    call_into(index);
    std::ranges::for_each(module.in_sight, call_into);
  }

  static Use use_of(const Mention& mention) {
    if (mention.guard == Guard::condition) return Use::under_if;
    if (mention.guard != Guard::none) return Use::under_try;
    return mention.function.empty() ? Use::plain : Use::in_function;
  }

  // A module is guarded if each way to it is. That a function imports it shows nothing: large
  // packages load their main parts so.
  std::vector<Use> uses_of_modules() const {
    std::vector<Use> uses(modules_.size(), Use::plain);
    for (const PythonModule& module : modules_) {
      for (const std::vector<std::size_t>& imported : module.imported) {
        for (const std::size_t other : imported) uses[other] = Use::none;
      }
    }
    for (const auto& [module, function] : reached_) uses[module] = Use::plain;
    std::vector<std::size_t> pending;
    for (std::size_t index = 0; index < uses.size(); ++index) {
      if (uses[index] == Use::plain) pending.push_back(index);
    }
    while (!pending.empty()) {
      const std::size_t index = pending.back();
      pending.pop_back();
      const PythonModule& module = modules_[index];
      for (std::size_t at = 0; at < module.mentions.size(); ++at) {
        const Mention& mention = module.mentions[at];
        const Use use =
            mention.guard == Guard::none ? uses[index] : std::min(uses[index], use_of(mention));
        for (const std::size_t other : module.imported[at]) {
          if (use <= uses[other]) continue;
          uses[other] = use;
          pending.push_back(other);
        }
      }
    }
    std::ranges::replace(uses, Use::none, Use::plain);
    return uses;
  }

  std::vector<LibraryNames> libraries_;
  std::vector<PythonModule> modules_;
  std::unordered_set<std::string_view> stems_;
  std::unordered_set<std::string_view> starts_;  // the first two characters of each name
  std::unordered_map<std::string, std::size_t> by_path_;
  std::set<std::string, std::less<>> packages_;
  std::unordered_multimap<std::string, Loadable*> extensions_;
  std::set<Code> reached_;
  std::vector<Code> queue_;
};

}  // namespace

bool is_a_test(std::string_view path) {
  const std::string_view folder = base_name(NestedPath(path).parent());
  return base_name(path).starts_with("test_") || folder == "test" || folder == "tests";
}

void find_python_uses(const PythonScope& scope, ThreadPool& pool) {
  if (!scope.libraries.empty()) ImportGraph(scope, pool).give_uses();
}

}  // namespace gpuship::scan
