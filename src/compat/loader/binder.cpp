#include "compat/loader/binder.h"

#include <algorithm>

#include "base/nested_path.h"
#include "base/text.h"
#include "formats/object/demangle.h"
#include "model/library_names.h"

namespace gpuship::loader {
namespace {

using Import = Symbols::Import;

const VersionNeed* need_of(const Import& import, const Loadable& file) {
  return import.need < file.version_needs.size() ? &file.version_needs[import.need] : nullptr;
}

bool has(const Loadable& library, std::uint64_t key, const VersionNeed* need) {
  return library.symbols && library.symbols->exports(key, need == nullptr ? "" : need->version);
}

// "c10" for a C++ name in that namespace, and "nccl" for ncclMemFree.
std::string_view leading_word(std::string_view symbol) {
  if (!strip_prefix(symbol, "_Z")) {
    symbol.remove_prefix(std::min(symbol.find_first_not_of('_'), symbol.size()));
    return symbol.substr(0, symbol.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789"));
  }
  symbol.remove_prefix(std::min(symbol.find_first_not_of("TVISNKRGZ"), symbol.size()));
  const std::size_t digits = std::min(symbol.find_first_not_of("0123456789"), symbol.size());
  return symbol.substr(digits, parse_number(symbol.substr(0, digits)).value_or(0));
}

// The interpreter and the driver are never looked into.
bool is_the_hosts(std::string_view symbol) {
  const std::string_view word = leading_word(symbol);
  return symbol.starts_with("Py") || symbol.starts_with("_Py") ||
         (!symbol.starts_with("_") && !symbol.starts_with("cuFile") &&
          (word == "cu" || word == "cuvid" || word == "nvml" || symbol.starts_with("NvEnc")));
}

// No C or C++ runtime has it.
bool is_of_a_cpp_library(std::string_view symbol) {
  const std::string_view word = leading_word(symbol);
  return symbol.starts_with("_Z") && !word.empty() && !word.starts_with("__");
}

bool is_of_other_string_abi(const std::string& symbol, const Symbols& library) {
  if (contains(symbol, "St7__cxx11") || contains(symbol, "B5cxx11"))
    return !library.exports_new_strings;
  const std::string name = object::demangle(symbol);
  return library.exports_new_strings &&
         (contains(name, "std::string") || contains(name, "std::basic_string<"));
}

std::string newest_in_series(const std::vector<std::string>& versions, std::string_view wanted) {
  const std::string_view series = wanted.substr(0, wanted.find('_') + 1);
  std::optional<DottedVersion> newest;
  for (std::string_view version : versions) {
    if (strip_prefix(version, series)) newest = std::max(newest, DottedVersion::parse(version));
  }
  return newest ? std::string(series) + newest->text() : "";
}

// The faults of one file in one process.
class Inspection {
 public:
  Inspection(Process& process, std::size_t index)
      : process_(process),
        index_(index),
        object_(process.objects()[index]),
        file_(object_.file()) {}

  void check_dlls() {
    for (const auto& [name, link] : object_.links) {
      if (!link) continue;
      for (const std::string& symbol :
           lacking_in_dll(file_, name, process_.objects()[*link].file()))
        fault_for(Fault::Kind::undefined, &process_.objects()[*link]).symbols.push_back(symbol);
    }
  }

  void check_versions() {
    const std::optional<Version>& glibc = process_.system().glibc;
    const VersionNeed* newest = newest_glibc_need(file_.version_needs);
    if (glibc && newest != nullptr && glibc_of(newest->version) > glibc &&
        object_.route != Route::system) {
      object_.faults.push_back({.kind = Fault::Kind::too_old,
                                .file = file_.path,
                                .library = newest->library,
                                .version = newest->version,
                                .newest = "GLIBC_" + glibc->text()});
    }
    for (const VersionNeed& need : file_.version_needs) {
      const Object* library = linked(need.library);
      if (!lacks_version(library, need) || (glibc && glibc_of(need.version))) continue;
      Fault& fault = fault_for(
          is_system_library(need.library) ? Fault::Kind::too_old : Fault::Kind::undefined, library);
      fault.lacks_version = true;
      // The newest of them says what would do.
      if (fault.version.empty() ||
          newest_in_series({fault.version, need.version}, fault.version) == need.version)
        fault.version = need.version;
      fault.newest = newest_in_series(library->file().symbols->versions, fault.version);
    }
  }

  void report(const Import& import, const Binder::FindGlobal& find_global) {
    const VersionNeed* need = need_of(import, file_);
    const Object* library = need == nullptr ? nullptr : linked(need->library);
    if (need != nullptr) {
      if (library == nullptr || !library->file().symbols ||
          (is_system_library(need->library) && lacks_version(library, *need)))
        return;
    } else {
      if (is_the_hosts(import.name) || has_open_ends()) return;
      if (const Loadable* other = find_global(Symbols::key_of(import.name))) {
        const Object elsewhere{{other}, Route::by_hand};
        fault_for(Fault::Kind::by_hand, &elsewhere).symbols.push_back(import.name);
        return;
      }
      library = supplier_of(import.name);
      if (library == nullptr && !process_.sees_system() && !is_of_a_cpp_library(import.name))
        return;
    }
    Fault& fault = fault_for(Fault::Kind::undefined, library);
    if (fault.version.empty() && need != nullptr) fault.version = need->version;
    fault.symbols.push_back(import.name);
    if (library == nullptr || !fault.of_other_string_abi.empty() ||
        is_system_library(fault.library) ||
        !is_of_other_string_abi(import.name, *library->file().symbols))
      return;
    fault.of_other_string_abi = import.name;
  }

 private:
  const Object* linked(std::string_view name) const {
    const auto link = object_.links.find(name);
    return link == object_.links.end() || !link->second ? nullptr
                                                        : &process_.objects()[*link->second];
  }

  // Of a library without any versions ld.so only warns.
  static bool lacks_version(const Object* library, const VersionNeed& need) {
    const Symbols* symbols = library == nullptr ? nullptr : library->file().symbols.get();
    return symbols != nullptr && !need.weak && !symbols->versions.empty() &&
           std::ranges::count(symbols->versions, need.version) == 0;
  }

  Fault& fault_for(Fault::Kind kind, const Object* library) {
    const std::string path = library == nullptr ? "" : library->file().path;
    const auto same = std::ranges::find_if(object_.faults, [&](const Fault& fault) {
      return fault.kind == kind && fault.found == path;
    });
    if (same != object_.faults.end()) return *same;
    Fault fault{.kind = kind, .file = file_.path, .found = path};
    if (library != nullptr) {
      fault.library = library->file().soname.empty() ? base_name(path) : library->file().soname;
      fault.route = library->route;
    }
    return object_.faults.emplace_back(std::move(fault));
  }

  // A library that is not there could have any symbol, unless its symbols carry versions.
  bool has_open_ends() {
    if (open_ends_) return *open_ends_;
    open_ends_ = std::ranges::any_of(process_.closure(index_), [&](std::size_t index) {
      const Object& user = process_.objects()[index];
      return std::ranges::any_of(user.links, [&](const auto& link) {
        return !link.second && !is_driver_library(link.first) &&
               (process_.sees_system() || !is_system_library(link.first)) &&
               std::ranges::count(user.file().version_needs, link.first, &VersionNeed::library) ==
                   0;
      });
    });
    return *open_ends_;
  }

  // The library that has the most similar of the file's other symbols, or that it is named after.
  const Object* supplier_of(const std::string& symbol) {
    const std::string_view word = leading_word(symbol);
    if (word.size() < 2 || (word.size() < 3 && !symbol.starts_with("_Z"))) return nullptr;
    const Object* best = nullptr;
    std::ptrdiff_t longest = 0;
    for (const auto& [name, library] : neighbours_of(word)) {
      const std::ptrdiff_t shared = std::ranges::mismatch(name, symbol).in1 - name.begin();
      if (shared > longest) best = library;
      longest = std::max(longest, shared);
    }
    for (const auto& [name, link] : object_.links) {
      if (best == nullptr && link && library_stem(name) == lower_case(word)) best = linked(name);
    }
    return best != nullptr && best->file().symbols ? best : nullptr;
  }

  using Neighbours = std::vector<std::pair<std::string_view, const Object*>>;

  const Neighbours& neighbours_of(std::string_view word) {
    constexpr std::size_t kMostNeighbours = 1000;
    if (neighbours_.empty()) {
      const std::vector<std::size_t> closure = process_.closure(index_);
      for (const Import& import : file_.symbols->imports) {
        Neighbours& alike = neighbours_[leading_word(import.name)];
        const std::uint64_t key = Symbols::key_of(import.name);
        const auto library = std::ranges::find_if(closure, [&](std::size_t index) {
          return has(process_.objects()[index].file(), key, need_of(import, file_));
        });
        if (library != closure.end() && alike.size() < kMostNeighbours)
          alike.emplace_back(import.name, &process_.objects()[*library]);
      }
    }
    return neighbours_[word];
  }

  Process& process_;
  std::size_t index_;
  Object& object_;
  const Loadable& file_;
  std::optional<bool> open_ends_;
  std::map<std::string_view, Neighbours> neighbours_;
};

}  // namespace

std::vector<const Import*> Binder::unresolved(const Loadable& file,
                                              const std::vector<const Loadable*>& scope) {
  const auto is_in_scope = [&](const Loadable* library) {
    return std::ranges::find(scope, library) != scope.end();
  };
  const auto [entry, is_new] = bound_.try_emplace(&file);
  Bound& bound = entry->second;
  if (is_new || !std::ranges::all_of(bound.suppliers, is_in_scope)) {
    bound = {};
    for (const Import& import : file.symbols->imports) bound.left.push_back(&import);
  }
  std::erase_if(bound.left, [&](const Import* import) {
    const std::uint64_t key = Symbols::key_of(import->name);
    const auto has_it = [&](const Loadable* library) {
      return has(*library, key, need_of(*import, file));
    };
    if (std::ranges::any_of(bound.suppliers, has_it)) return true;
    const auto found = std::ranges::find_if(scope, has_it);
    if (found != scope.end()) bound.suppliers.push_back(*found);
    return found != scope.end();
  });
  return bound.left;
}

void Binder::bind(Process& process, std::size_t root, std::size_t first,
                  const FindGlobal& find_global) {
  std::vector<const Loadable*> scope;
  for (const std::vector<std::size_t>& part : {process.closure(root), process.global()}) {
    for (const std::size_t index : part) scope.push_back(&process.objects()[index].file());
  }
  for (std::size_t index = first; index < process.objects().size(); ++index) {
    const Loadable& file = process.objects()[index].file();
    if (!file.symbols) continue;
    Inspection inspection(process, index);
    if (file.windows) {
      inspection.check_dlls();
      continue;
    }
    inspection.check_versions();
    for (const Import* import : unresolved(file, scope)) inspection.report(*import, find_global);
  }
}

std::vector<std::string> lacking_in_dll(const Loadable& file, std::string_view name,
                                        const Loadable& dll) {
  std::vector<std::string> lacking;
  if (!file.symbols || !dll.symbols) return lacking;
  for (const Import& import : file.symbols->imports) {
    const VersionNeed* need = need_of(import, file);
    if (need != nullptr && need->library == name &&
        !has(dll, Symbols::key_of(import.name), nullptr))
      lacking.push_back(import.name);
  }
  return lacking;
}

bool would_mend(const Loadable& library, const Fault& fault) {
  if (!library.symbols) return false;
  const Symbols& symbols = *library.symbols;
  return (fault.version.empty() || std::ranges::count(symbols.versions, fault.version) > 0) &&
         std::ranges::all_of(fault.symbols, [&](const std::string& name) {
           return symbols.exports(Symbols::key_of(name), "");
         });
}

}  // namespace gpuship::loader
