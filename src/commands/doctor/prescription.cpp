#include "commands/doctor/prescription.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/platform.h"
#include "base/source_text.h"
#include "base/text.h"
#include "commands/doctor/other_build.h"
#include "formats/python/requirement.h"

namespace gpuship::doctor {
namespace {

using Change = Remedy::Kind;
using Words = std::vector<std::string>;

// An installer would take anything else for an option, a path or a URL.
bool is_plain_name(std::string_view name) {
  return !name.empty() && is_alphanumeric(name.front()) && std::ranges::all_of(name, [](char c) {
    return is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
  });
}

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

class CommandWriter {
 public:
  CommandWriter(std::vector<Remedy> remedies, const Inventory& inventory,
                const Environment& environment, const catalog::Catalog& catalog)
      : remedies_(std::move(remedies)),
        inventory_(inventory),
        environment_(environment),
        catalog_(catalog) {}

  Prescription write(const System& system) {
    std::erase_if(remedies_, [](const Remedy& each) {
      return each.kind < Change::leave_out_folder && !is_plain_name(each.package);
    });
    add_conda();
    add_uninstalls();
    add_other_builds();
    add_installs();
    add_reinstalls();
    add_rebuilds();
    if (!result_.commands.empty() && environment_.python.empty() &&
        environment_.kind != Environment::Kind::conda)
      result_.cautions.push_back(fmt::format(
          "Type the commands where the Python of {} is the active one.", environment_.name));
    add_to_path();
    if (!kOnWindows) add_library_path(system.library_path);
    return std::move(result_);
  }

 private:
  // Takes them off the list.
  std::vector<Remedy> take(const auto& is_wanted) {
    const auto rest = std::ranges::stable_partition(remedies_, std::not_fn(is_wanted));
    std::vector<Remedy> taken(rest.begin(), rest.end());
    remedies_.erase(rest.begin(), rest.end());
    return taken;
  }
  std::vector<Remedy> take(Change kind) {
    return take([kind](const Remedy& each) { return each.kind == kind; });
  }

  void type(Words words) { add_once(result_.commands, shell_command(std::move(words))); }

  Words pip(const std::string& verb) const { return environment_.pip(verb); }

  Words afresh() const { return {environment_.made_by_uv ? "--reinstall" : "--force-reinstall"}; }

  // uv's --upgrade would take every dependency to its newest release too.
  Words upgrading(const Words& names) const {
    if (!environment_.made_by_uv) return names.empty() ? Words() : Words{"--upgrade"};
    Words words;
    for (const std::string& name : names) words = words + Words{"--upgrade-package", name};
    return words;
  }

  // Of a framework's build such as 2.8.0+cu126, which the default index does not have.
  Words index_of(const std::string& framework, const std::string& tag, const char* flag) const {
    const catalog::Framework* row = catalog_.framework(framework);
    if (row == nullptr || row->index.empty() || !is_plain_name(tag) ||
        !(tag.starts_with("cu") || tag.starts_with("rocm") || tag == "cpu"))
      return {};
    return {flag, replace_all(row->index, "{tag}", tag)};
  }
  Words index_beside(const Remedy& remedy, const char* flag) const {
    const std::size_t plus = remedy.beside_version.find('+');
    return plus == std::string::npos
               ? Words()
               : index_of(remedy.beside, remedy.beside_version.substr(plus + 1), flag);
  }

  void add_conda() {
    const bool is_conda = environment_.kind == Environment::Kind::conda;
    const Words where = environment_.is_active ? Words() : Words{"--prefix", environment_.name};
    Words updates;
    Words installs;
    Words reinstalls;
    for (const Remedy& each : take([&](const Remedy& one) {
           return one.by_conda || (is_conda && !one.conda_name.empty());
         })) {
      if (each.kind == Change::install) {
        add_once(installs, each.conda_name + replace_all(each.detail, "==", "="));
      } else if (each.kind == Change::reinstall) {
        add_once(reinstalls, each.package + "=" + each.detail);
      } else {
        add_once(updates, each.package);
      }
    }
    const std::string& conda = environment_.conda;
    if (!updates.empty()) type(Words{conda, "update"} + where + updates);
    if (!installs.empty())
      type(Words{conda, "install"} + where + Words{"-c", "conda-forge"} + installs);
    if (!reinstalls.empty())
      type(Words{conda, "install"} + where + Words{"--force-reinstall"} + reinstalls);
  }

  void add_uninstalls() {
    Words names;
    for (const Remedy& each : take(Change::uninstall)) add_once(names, each.package);
    take([&](const Remedy& each) { return std::ranges::count(names, each.package) > 0; });
    if (!names.empty())
      type(pip("uninstall") + (environment_.made_by_uv ? Words() : Words{"-y"}) + names);
  }

  void add_other_builds() {
    for (const Remedy& each : take(Change::other_build)) {
      const auto framework =
          std::ranges::find(inventory_.packages, each.package,
                            [](const auto& one) { return normal_package_name(one.name); });
      const catalog::Framework* row = catalog_.framework(each.package);
      if (framework == inventory_.packages.end() || row == nullptr) continue;
      Words names = {each.package};
      if (has_build(*framework, each.detail, catalog_))
        names.front() += "==" + python::public_version(framework->version);
      Words others;
      for (const Package* user : built_against(*framework, inventory_)) {
        const std::string name = normal_package_name(user->name);
        (std::ranges::count(row->companions, name) > 0 ? names : others).push_back(name);
      }
      take([&](const Remedy& one) { return one.beside == each.package; });
      type(pip("install") + afresh() + names + index_of(each.package, each.detail, "--index-url"));
      if (others.empty()) continue;
      result_.cautions.push_back(fmt::format(
          "{} {} built against {}, and will need a build for its {} too.", in_words(others, 6),
          others.size() == 1 ? "is" : "are", each.package, each.detail));
    }
  }

  // One command, so that the installer's resolver sees all that has to fit together.
  void add_installs() {
    const std::vector<Remedy> installs = take(Change::install);
    Words requirements;
    Words upgrades;
    Words index;
    for (const Remedy& each : installs) add_once(requirements, each.package + each.detail);
    const auto is_named = [&](const std::string& name) {
      return std::ranges::count(installs, name, &Remedy::package) > 0;
    };
    for (const Remedy& each : take(Change::upgrade)) {
      if (!is_named(each.package)) add_once(upgrades, each.package);
      if (!is_plain_name(each.beside) || is_named(each.beside)) continue;
      add_once(requirements, each.beside + "==" + each.beside_version);
      index = index_beside(each, "--extra-index-url");
    }
    if (!requirements.empty() || !upgrades.empty())
      type(pip("install") + upgrading(upgrades) + upgrades + requirements + index);
  }

  void add_reinstalls() {
    std::map<Words, Words> by_index;
    for (const Remedy& each : take(Change::reinstall)) {
      const std::size_t plus = each.detail.find('+');
      const bool is_own_build = each.beside.empty() && plus != std::string::npos;
      add_once(by_index[is_own_build
                            ? index_of(each.package, each.detail.substr(plus + 1), "--index-url")
                            : index_beside(each, "--index-url")],
               each.package + "==" + python::public_version(each.detail));
    }
    for (const auto& [index, names] : by_index)
      type(pip("install") + afresh() + Words{"--no-deps"} + names + index);
  }

  void add_rebuilds() {
    for (const Remedy& each : take(Change::rebuild)) {
      // Under its name, an index may have someone else's project.
      if (each.is_from_url) {
        result_.cautions.push_back(fmt::format(
            "{} came from a folder or a URL. Build it again from there, with --no-build-isolation.",
            each.package));
        continue;
      }
      type(pip("install") + afresh() +
           Words{"--no-deps", "--no-cache-dir", "--no-build-isolation", "--no-binary", each.package,
                 each.package});
    }
  }

  void add_to_path() {
    Words folders;
    for (const Remedy& each : take(Change::add_to_path)) add_once(folders, real_path(each.detail));
    if (folders.empty()) return;
    result_.commands.push_back(
        fmt::format("$env:PATH = {} + $env:PATH", powershell_string(join_paths(folders) + ";")));
  }

  void add_library_path(const Words& before) {
    Words folders;
    for (const Remedy& each : take(Change::add_folder)) {
      // A folder of a container image has no place on this machine.
      if (is_folder(each.detail)) add_once(folders, real_path(each.detail));
    }
    const std::vector<Remedy> unwanted = take(Change::leave_out_folder);
    for (const std::string& folder : before) {
      if (std::ranges::none_of(unwanted, [&](const Remedy& each) {
            return is_folder(folder) && real_path(each.detail) == real_path(folder);
          }))
        folders.push_back(folder);
    }
    if (folders == before) return;
    result_.commands.push_back(folders.empty()
                                   ? "unset LD_LIBRARY_PATH"
                                   : "export LD_LIBRARY_PATH=" + shell_word(join(folders, ":")));
  }

  std::vector<Remedy> remedies_;
  const Inventory& inventory_;
  const Environment& environment_;
  const catalog::Catalog& catalog_;
  Prescription result_;
};

}  // namespace

Prescription prescribe(const findings::Report& report, const Inventory& inventory,
                       const Environment& environment, const System& system,
                       const FoundReleases& found, const catalog::Catalog& catalog) {
  std::vector<Remedy> remedies = other_builds(report, inventory, catalog);
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::error || finding.code == FindingCode::missing_library)
      std::ranges::copy(finding.remedies, std::back_inserter(remedies));
  }
  std::erase_if(remedies, [&](const Remedy& each) {
    const bool is_of_files = each.kind == Change::reinstall && each.beside.empty();
    return !is_of_files &&
           (found.settled.contains(each.package) || found.new_frameworks.contains(each.beside));
  });
  for (Remedy& each : remedies) {
    if (each.kind == Change::upgrade && !each.beside.empty() &&
        found.without_any.contains(each.package))
      each.kind = Change::rebuild;
  }
  Prescription result =
      CommandWriter(std::move(remedies), inventory, environment, catalog).write(system);
  result.commands = found.commands + result.commands;
  result.cautions = found.cautions + result.cautions;
  return result;
}

}  // namespace gpuship::doctor
