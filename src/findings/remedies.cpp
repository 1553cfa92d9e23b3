#include "findings/remedies.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "compat/loader/search.h"
#include "model/library_names.h"

namespace gpuship::findings {
namespace {

using compat::Want;
using Change = Remedy::Kind;
using Failure = compat::LoadFailure::Kind;

Remedy meet(const Want& want) {
  return {Change::install, want.requirement->name, want.requirement->specifier};
}

std::optional<Want> first_unmet(const std::vector<Want>& wants) {
  const auto found = std::ranges::find(wants, false, &Want::is_met);
  return found == wants.end() ? std::nullopt : std::optional(*found);
}

// A wheel that an index would take has a tag such as manylinux.
bool was_built_here(const Package& package) {
  return std::ranges::any_of(package.platforms,
                             [](const std::string& tag) { return tag.starts_with("linux_"); });
}

// It is behind all the packages that name a release of it.
bool is_left_behind(const Package& framework, const Want& unmet, const compat::Input& input) {
  const std::string& pin = unmet.requirement->pinned;
  return python::compare_versions(framework.version, pin.substr(0, pin.find(".*"))) ==
             std::strong_ordering::less &&
         std::ranges::all_of(input.requirements().on(&framework), [&](const Want& want) {
           return python::satisfies(pin, want.requirement->specifier) != false;
         });
}

// A framework's C interface is its stable one, and only grows.
bool lacks_c_function(const compat::LoadProblem& problem) {
  const std::vector<std::string>& symbols = problem.faults.front()->symbols;
  return std::ranges::any_of(symbols, [](const std::string& name) {
    return !name.starts_with("_Z") && !name.starts_with('?');
  });
}

unsigned cuda_major_of(const compat::LoadProblem& problem, const compat::Input& input) {
  for (const compat::Library& library : input.libraries()) {
    if (library.package == problem.package && library.vendor == Vendor::nvidia &&
        library.runtime_major != 0)
      return library.runtime_major;
  }
  return input.declared_toolkit(Vendor::nvidia).value_or(Version()).major;
}

std::vector<Remedy> supply_library(const std::string& name, unsigned cuda,
                                   const catalog::Catalog& catalog) {
  constexpr unsigned kLastWithSuffix = 12;
  const catalog::LibrarySource* source = catalog.library_source(name);
  const std::string major = numbered_name(name).major;
  // Some DLLs have more than the major version in their names, as cudart64_110.dll has.
  if (source == nullptr || !parse_number(major) || major.size() > 2) return {};
  std::vector<unsigned> fitting;
  for (const std::string& pair : source->majors) {
    if (pair.ends_with("=" + major))
      fitting.push_back(
          static_cast<unsigned>(parse_number(pair.substr(0, pair.find('='))).value_or(0)));
  }
  if (fitting.size() == 1) cuda = fitting.front();
  if (cuda == 0 || (!source->majors.empty() && std::ranges::count(fitting, cuda) == 0)) return {};
  const bool suffixed = source->always_suffixed || cuda <= kLastWithSuffix;
  return {{.package = source->wheel + (suffixed ? fmt::format("-cu{}", cuda) : ""),
           .detail = fmt::format("=={}.*", major),
           .conda_name = source->conda}};
}

std::vector<Remedy> for_mismatch(const compat::LoadProblem& problem, const compat::Input& input,
                                 const catalog::Catalog& catalog) {
  const compat::Requirements& requirements = input.requirements();
  if (const auto own = first_unmet(requirements.on(problem.package));
      own && !compat::is_framework(problem.package, catalog))
    return {meet(*own)};
  if (problem.unmet) return remedies_for(*problem.unmet, input, catalog);
  if (compat::is_framework(problem.supplier, catalog) && is_installed(problem.package)) {
    if (!lacks_c_function(problem))
      return {fit_to(*problem.supplier, *problem.package, input, catalog)};
    std::vector<Remedy> together = {remedy(Change::upgrade, *problem.supplier),
                                    remedy(Change::upgrade, *problem.package)};
    for (const Want& want : requirements.on(problem.supplier)) {
      if (!want.requirement->pinned.empty()) together.push_back(remedy(Change::upgrade, *want.by));
    }
    return together;
  }
  if (const auto other = first_unmet(requirements.on(problem.supplier))) return {meet(*other)};
  if (problem.cause.kind == Failure::other_major)
    return supply_library(problem.cause.library, cuda_major_of(problem, input), catalog);
  // Libraries gain symbols far more often than they lose them.
  if (is_installed(problem.supplier)) return {remedy(Change::upgrade, *problem.supplier)};
  return {};
}

std::string words_for(const Remedy& remedy) {
  const std::string& name = remedy.package;
  const std::string framework = remedy.beside + " " + remedy.beside_version;
  switch (remedy.kind) {
    case Change::install:
      return fmt::format("Install {}{}.", name, remedy.detail);
    case Change::upgrade:
      return remedy.beside.empty()
                 ? fmt::format("Install a newer {}.", name)
                 : fmt::format("Install the release of {} that is built for {}.", name, framework);
    case Change::rebuild:
      return fmt::format("Build {} again, against {}.", name, framework);
    case Change::reinstall:
      return remedy.beside.empty()
                 ? fmt::format("Install {} again.", name)
                 : fmt::format("Install {} again, from where {} came.", name, framework);
    case Change::uninstall:
      return fmt::format("Uninstall {}.", name);
    case Change::other_build:
      return fmt::format("Install the {} build of {}.", remedy.detail, name);
    case Change::leave_out_folder:
      return fmt::format("Take {} out of LD_LIBRARY_PATH.", remedy.detail);
    case Change::add_folder:
      return fmt::format("Put {} first on LD_LIBRARY_PATH.", remedy.detail);
    case Change::add_to_path:
      return fmt::format("Put {} on PATH.", remedy.detail);
    case Change::add_dll_directory:
      return fmt::format("Call os.add_dll_directory with {} before the import.", remedy.detail);
  }
  return {};
}

}  // namespace

Remedy remedy(Change kind, const Package& package, std::string detail) {
  return {.kind = kind,
          .package = package.kind == Package::Kind::python ? normal_package_name(package.name)
                                                           : package.name,
          .detail = std::move(detail),
          .by_conda = package.kind == Package::Kind::conda,
          .is_from_url = package.is_from_url};
}

Remedy fit_to(const Package& framework, const Package& package, const compat::Input& input,
              const catalog::Catalog& catalog) {
  const std::vector<Want>& wants = input.requirements().of(&package);
  const auto pin = std::ranges::find_if(wants, [&](const Want& want) {
    return want.installed == &framework && !want.requirement->pinned.empty();
  });
  Remedy change = remedy(Change::upgrade, package);
  if (pin != wants.end() && pin->is_met)
    change = remedy(Change::reinstall, package, package.version);
  // One that pins a release has others for other releases.
  if (pin == wants.end() && was_built_here(package)) change = remedy(Change::rebuild, package);
  const catalog::Framework* row = catalog.framework(framework.name);
  change.beside = row == nullptr ? framework.name : row->package;
  if (change.by_conda && row != nullptr) change.beside = row->conda;
  change.beside_version = framework.version;
  return change;
}

std::vector<Remedy> remedies_for(const Want& unmet, const compat::Input& input,
                                 const catalog::Catalog& catalog) {
  // Users choose a framework for their GPU, and would not thank us for an older one.
  if (compat::is_framework(unmet.installed, catalog) &&
      !is_left_behind(*unmet.installed, unmet, input))
    return {fit_to(*unmet.installed, *unmet.by, input, catalog)};
  return {meet(unmet)};
}

std::vector<Remedy> remedies_for(const FileConflict& conflict, const compat::Input& input) {
  const Package* there = input.owner_of(conflict.path);
  std::vector<const Package*> rivals;
  for (const std::string& name : conflict.packages) {
    if (const Package* rival = there == nullptr
                                   ? nullptr
                                   : input.requirements().named(normal_package_name(name), *there))
      rivals.push_back(rival);
  }
  if (rivals.empty()) return {};
  // The one that others ask for, else the one that has GPU code where they differ, else the one
  // that was overwritten.
  const Package* kept = std::ranges::max(rivals, {}, [&](const Package* rival) {
    const std::vector<Want> wants = input.requirements().on(rival);
    const bool for_framework =
        std::ranges::any_of(wants, [](const Want& want) { return want.by->cuda || want.by->rocm; });
    return std::tuple(for_framework, !wants.empty(),
                      std::ranges::count(input.libraries(), rival, &compat::Library::package) > 0 &&
                          rival != there,
                      rival->name != conflict.winner);
  });
  std::vector<Remedy> remedies;
  for (const Package* rival : rivals) {
    if (rival != kept) remedies.push_back(remedy(Change::uninstall, *rival));
  }
  remedies.push_back(remedy(Change::reinstall, *kept, kept->version));
  return remedies;
}

std::vector<Remedy> remedies_for(const compat::LoadProblem& problem, const compat::Input& input,
                                 const catalog::Catalog& catalog) {
  const compat::LoadFailure& cause = problem.cause;
  const loader::Fault& evidence = *problem.faults.front();
  const Package* supplier = problem.supplier;
  switch (cause.kind) {
    case Failure::by_hand:
      return {};
    case Failure::off_path:
      if (lower_case(cause.library).ends_with(".dll"))
        return {{.kind = evidence.deferred ? Change::add_to_path : Change::add_dll_directory,
                 .detail = cause.present}};
      return {{.kind = Change::add_folder, .detail = cause.present}};
    case Failure::shadowed:
      if (evidence.route == loader::Route::library_path)
        return {{.kind = Change::leave_out_folder, .detail = cause.present}};
      return {{.kind = Change::add_folder, .detail = loader::folder_of(evidence.better_copy)}};
    case Failure::overwritten:
      return remedies_for(*problem.conflict, input);
    case Failure::deleted:
      return {remedy(Change::reinstall, *supplier, supplier->version)};
    case Failure::system_too_old:
      if (supplier == nullptr || supplier->kind != Package::Kind::conda) return {};
      return {remedy(Change::upgrade, *supplier)};
    case Failure::cpu_build:
      for (const catalog::FrameworkBuild& build : catalog.framework_builds) {
        if (build.package == supplier->name && build.cuda.major == cuda_major_of(problem, input))
          return {remedy(Change::other_build, *supplier, build.tag)};
      }
      return {};
    case Failure::missing:
      return supply_library(cause.library, cuda_major_of(problem, input), catalog);
    default:
      return for_mismatch(problem, input, catalog);
  }
}

std::string fix_in_words(const std::vector<Remedy>& remedies) {
  std::vector<std::string> sentences;
  for (const Remedy& each : remedies) add_once(sentences, words_for(each));
  return join(sentences, " ");
}

}  // namespace gpuship::findings
