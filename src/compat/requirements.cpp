#include "compat/requirements.h"

#include <re2/re2.h>

#include <algorithm>

#include "formats/python/wheel_name.h"

namespace gpuship::compat {
namespace {

python::MarkerValues platform_of(const Inventory& inventory) {
  const auto module = std::ranges::find_if(inventory.loadables, [](const Loadable& file) {
    return file.symbols && file.symbols->is_python_module;
  });
  if (inventory.loadables.empty()) return {};
  const Loadable& file =
      module == inventory.loadables.end() ? inventory.loadables.front() : *module;
  return python::Platform{file.windows, file.host}.marker_values();
}

}  // namespace

Requirements::Requirements(const Inventory& inventory)
    : in_image_(!inventory.systems.empty()), platform_(platform_of(inventory)) {
  for (const auto* list : {&inventory.packages, &inventory.other_packages}) {
    for (const Package& package : *list) {
      if (!package.installed || package.kind != Package::Kind::python) continue;
      by_name_.emplace(normal_package_name(package.name), &package);
      packages_.push_back(&package);
    }
  }
  for (const Package* package : packages_) {
    // conda has solved its own, and the wheel's that such a package still names do not apply.
    if (package->installer == "conda") continue;
    std::set<std::pair<const Package*, std::string>> seen;
    add_wants(*package, *package, "", seen);
  }
}

python::MarkerValues Requirements::values_for(const Package& package) const {
  static const RE2 in_path(R"(/python(3\.\d+)t?/[a-z]+-packages/$)");
  python::MarkerValues values = platform_;
  if (std::string version; RE2::PartialMatch(package.folder, in_path, &version))
    values["python_version"] = version;
  return values;
}

const Package* Requirements::named(std::string_view name, const Package& beside) const {
  const auto [first, end] = by_name_.equal_range(name);
  const auto same = std::find_if(
      first, end, [&](const auto& each) { return each.second->folder == beside.folder; });
  if (same != end) return same->second;
  // An image can hold several environments that know nothing of each other.
  return first == end || in_image_ ? nullptr : first->second;
}

// NOLINTNEXTLINE(misc-no-recursion): each extra is entered once
void Requirements::add_wants(const Package& package, const Package& source,
                             const std::string& extra,
                             std::set<std::pair<const Package*, std::string>>& seen) {
  constexpr std::size_t kMostExtras = 500;
  if (seen.size() > kMostExtras || !seen.emplace(&source, extra).second) return;
  python::MarkerValues values = values_for(source);
  values["extra"] = extra;
  for (const auto& requirement : extra.empty() ? source.requirements : source.extra_requirements) {
    if (python::marker_holds(requirement.marker, values) != true) continue;
    const Package* installed = named(requirement.name, source);
    wants_[&package].push_back(
        {&package, &requirement, installed,
         installed != nullptr &&
             python::satisfies(installed->version, requirement.specifier) != false});
    if (installed == nullptr) continue;
    for (const std::string& more : requirement.extras) add_wants(package, *installed, more, seen);
  }
}

const std::vector<Want>& Requirements::of(const Package* package) const {
  static const std::vector<Want> none;
  const auto found = wants_.find(package);
  return found == wants_.end() ? none : found->second;
}

std::vector<Want> Requirements::on(const Package* package) const {
  std::vector<Want> wants;
  for (const Package* user : packages_) {
    std::ranges::copy_if(of(user), std::back_inserter(wants), [&](const Want& want) {
      return package != nullptr && want.installed == package && user != package;
    });
  }
  return wants;
}

std::set<const Package*> Requirements::reach(const Package& package) const {
  std::set<const Package*> reached = {&package};
  std::vector<const Package*> pending = {&package};
  const auto add = [&](const Package* other) {
    if (other != nullptr && reached.insert(other).second) pending.push_back(other);
  };
  for (const Package::Requirement& requirement : package.extra_requirements) {
    const Package* other = named(requirement.name, package);
    add(other);
    if (other == nullptr || requirement.extras.empty()) continue;
    for (const auto& inner : other->extra_requirements) add(named(inner.name, package));
  }
  while (!pending.empty()) {
    const Package* next = pending.back();
    pending.pop_back();
    for (const Want& want : of(next)) add(want.installed);
  }
  return reached;
}

}  // namespace gpuship::compat
