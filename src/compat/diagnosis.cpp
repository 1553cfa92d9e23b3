#include "compat/diagnosis.h"

#include <algorithm>
#include <array>

#include "base/nested_path.h"
#include "base/text.h"
#include "compat/loader/search.h"
#include "model/library_names.h"

namespace gpuship::compat {
namespace {

using loader::Fault;
using Failure = LoadFailure::Kind;
using Effect = LoadProblem::Effect;

// "torch" for libtorch_cuda.so.
std::string family_of_library(std::string_view name) {
  const std::string stem = numbered_name(name).stem;
  return stem.substr(0, stem.find('_'));
}

class Diagnosis {
 public:
  Diagnosis(std::vector<const Fault*> faults, const std::set<const Package*>& users,
            const Installation& installation)
      : in_(installation), problem_{.faults = std::move(faults)} {
    problem_.package = in_.owners.of(problem_.file());
    users_ = {problem_.package};
    std::ranges::copy(users, std::back_inserter(users_));
    if (const Loadable* file = in_.links.file_at(problem_.file())) {
      for (const Loadable* library : in_.links.linked_by(*file)) {
        if (in_.owners.of(library->path) != problem_.package) linked_.push_back(library);
      }
    }
  }

  LoadProblem run() {
    // From the causes that the files prove to the mere symptoms.
    for (const auto rule : {&Diagnosis::by_hand, &Diagnosis::overwritten, &Diagnosis::shadowed,
                            &Diagnosis::system_too_old, &Diagnosis::deleted, &Diagnosis::cpu_build,
                            &Diagnosis::not_installed, &Diagnosis::other_release,
                            &Diagnosis::string_abi, &Diagnosis::other_build, &Diagnosis::symptom}) {
      const auto evidence = std::ranges::find_if(
          problem_.faults, [&](const Fault* fault) { return (this->*rule)(*fault); });
      if (evidence == problem_.faults.end()) continue;
      std::rotate(problem_.faults.begin(), evidence, evidence + 1);
      break;
    }
    problem_.effect = effect();
    return std::move(problem_);
  }

 private:
  Effect effect() const {
    const Failure kind = problem_.cause.kind;
    const Fault& evidence = *problem_.faults.front();
    if (kind == Failure::by_hand) return Effect::remarkable;
    if (kind == Failure::off_path || evidence.deferred)
      return evidence.certain ? Effect::may_stop : Effect::unseen;
    if (std::ranges::any_of(problem_.faults, &Fault::stops_loading) || kind == Failure::cpu_build)
      return Effect::stops;
    return kind == Failure::missing ? Effect::unseen : Effect::may_stop;
  }

  bool conclude(Failure kind, const Fault& fault, const Package* supplier, std::string wanted,
                std::string present) {
    problem_.cause = {kind, fault.library, name_of(supplier), std::move(wanted),
                      std::move(present)};
    problem_.supplier = supplier;
    return true;
  }

  // The package of the library that lacks a symbol, or of those that a missing one belongs with.
  const Package* supplier_of(const Fault& fault) const {
    if (fault.kind != Fault::Kind::missing) return in_.owners.of(fault.found);
    for (const Loadable* library : linked_) {
      if (family_of_library(base_name(library->path)) == family_of_library(fault.library))
        return in_.owners.of(library->path);
    }
    return nullptr;
  }

  bool by_hand(const Fault& fault) {
    if (fault.kind != Fault::Kind::by_hand && fault.kind != Fault::Kind::off_path) return false;
    return conclude(fault.kind == Fault::Kind::by_hand ? Failure::by_hand : Failure::off_path,
                    fault, in_.owners.of(fault.found), "", loader::folder_of(fault.found));
  }

  bool overwritten(const Fault& fault) {
    for (const FileConflict& conflict : in_.inventory.file_conflicts) {
      if (conflict.path != fault.file &&
          (conflict.path != fault.found || fault.kind == Fault::Kind::missing))
        continue;
      problem_.conflict = &conflict;
      conclude(Failure::overwritten, fault, in_.owners.of(conflict.path), "", conflict.winner);
      problem_.cause.library = base_name(conflict.path);
      return true;
    }
    return false;
  }

  bool shadowed(const Fault& fault) {
    if (fault.better_copy.empty() || lower_case(fault.library).ends_with(".dll")) return false;
    const bool by_variable = fault.route == loader::Route::library_path;
    if (!by_variable && fault.route != loader::Route::system) return false;
    return conclude(Failure::shadowed, fault, in_.owners.of(fault.better_copy),
                    by_variable ? "LD_LIBRARY_PATH" : "", loader::folder_of(fault.found));
  }

  bool system_too_old(const Fault& fault) {
    return fault.kind == Fault::Kind::too_old &&
           conclude(Failure::system_too_old, fault, in_.owners.of(fault.found), fault.version,
                    fault.newest);
  }

  // The system may have another of that name, which is then loaded in its place.
  static bool is_not_among_packages(const Fault& fault) {
    return fault.kind == Fault::Kind::missing || fault.route == loader::Route::system ||
           fault.route == loader::Route::library_path;
  }

  bool deleted(const Fault& fault) {
    if (!is_not_among_packages(fault)) return false;
    for (const auto* list : {&in_.inventory.packages, &in_.inventory.other_packages}) {
      for (const Package& package : *list) {
        if (std::ranges::count(package.lost_files, fault.library) > 0)
          return conclude(Failure::deleted, fault, &package, "", "");
      }
    }
    return false;
  }

  bool cpu_build(const Fault& fault) {
    const Package* supplier = supplier_of(fault);
    const std::string stem = library_stem(fault.library);
    return fault.kind == Fault::Kind::missing && is_framework(supplier, in_.catalog) &&
           !supplier->cuda && !supplier->rocm &&
           (contains(stem, "_cuda") || contains(stem, "_hip")) &&
           conclude(Failure::cpu_build, fault, supplier, "", supplier->version);
  }

  bool would_bring(const std::string& package, const std::string& library) const {
    if (const catalog::LibrarySource* source = in_.catalog.library_source(library)) {
      std::string_view rest = package;
      return strip_prefix(rest, source->wheel) && (rest.empty() || rest.starts_with("-cu1"));
    }
    const std::string_view first = std::string_view(package).substr(0, package.find('-'));
    const std::string family = family_of_library(library);
    return first == family || first == "lib" + family;
  }

  bool not_installed(const Fault& fault) {
    if (!is_not_among_packages(fault)) return false;
    std::vector<const Package*> users = users_;
    std::ranges::copy(in_.requirements.packages(), std::back_inserter(users));
    for (const Package* user : users) {
      for (const Want& want : in_.requirements.of(user)) {
        if (want.installed != nullptr || !would_bring(want.requirement->name, fault.library))
          continue;
        problem_.unmet = want;
        problem_.cause = {Failure::not_installed, fault.library, want.requirement->name,
                          want.requirement->specifier};
        return true;
      }
    }
    return false;
  }

  bool other_release(const Fault& fault) {
    if (!fault.certain && supplier_of(fault) == nullptr) return false;
    std::vector<const Package*> suspects = {supplier_of(fault)};
    if (fault.kind == Fault::Kind::missing) suspects.push_back(in_.owners.of(fault.found));
    for (const Loadable* library : linked_) {
      if (fault.kind == Fault::Kind::undefined && fault.found.empty())
        suspects.push_back(in_.owners.of(library->path));
    }
    for (const Want& want : in_.requirements.of(problem_.package)) {
      // A build for another release of a framework is one for that release's CUDA too.
      if (fault.kind == Fault::Kind::missing && !fault.found.empty() &&
          is_framework(want.installed, in_.catalog))
        suspects.push_back(want.installed);
    }
    for (const Package* user : users_) {
      for (const Want& want : in_.requirements.of(user)) {
        if (want.is_met || want.installed == nullptr || want.installed == problem_.package ||
            std::ranges::count(suspects, want.installed) == 0)
          continue;
        problem_.unmet = want;
        return conclude(Failure::other_release, fault, want.installed, want.requirement->specifier,
                        want.installed->version);
      }
    }
    return false;
  }

  bool string_abi(const Fault& fault) {
    return !fault.of_other_string_abi.empty() &&
           conclude(Failure::string_abi, fault, supplier_of(fault), "", "");
  }

  bool other_build(const Fault& fault) {
    const Package* supplier = supplier_of(fault);
    return supplier != nullptr && supplier != problem_.package &&
           (fault.kind == Fault::Kind::undefined || is_framework(supplier, in_.catalog)) &&
           conclude(Failure::other_build, fault, supplier, "", supplier->version);
  }

  bool symptom(const Fault& fault) {
    // A library that is missing for certain says more than one that the system may have.
    if (!fault.certain && std::ranges::any_of(problem_.faults, &Fault::certain)) return false;
    if (fault.kind != Fault::Kind::missing)
      return conclude(Failure::undefined, fault, nullptr, fault.version, "");
    if (fault.found.empty()) return conclude(Failure::missing, fault, nullptr, "", "");
    const auto framework = std::ranges::find_if(linked_, [&](const Loadable* library) {
      return is_framework(in_.owners.of(library->path), in_.catalog);
    });
    // Of the libraries that have wheels, the number in the name is that of the release.
    const catalog::VendorFile* vendor = in_.catalog.vendor_file(fault.library);
    const bool is_release =
        vendor != nullptr && in_.catalog.library_source(fault.library) != nullptr;
    return conclude(Failure::other_major, fault,
                    framework == linked_.end() ? nullptr : in_.owners.of((*framework)->path),
                    is_release ? vendor->name : "", std::string(base_name(fault.found)));
  }

  const Installation& in_;
  LoadProblem problem_;
  std::vector<const Package*> users_;    // the file's own package first
  std::vector<const Loadable*> linked_;  // of other packages
};

}  // namespace

std::string_view name_of(LoadProblem::Effect effect) {
  constexpr std::array kNames = {"stops", "may-stop", "up-to-the-system", "needs-preload"};
  return kNames.at(static_cast<std::size_t>(effect));
}

bool is_framework(const Package* package, const catalog::Catalog& catalog) {
  return package != nullptr &&
         (package->cuda || package->rocm || catalog.framework(package->name) != nullptr);
}

LoadProblem diagnose(std::vector<const Fault*> faults, const std::set<const Package*>& users,
                     const Installation& installation) {
  return Diagnosis(std::move(faults), users, installation).run();
}

}  // namespace gpuship::compat
