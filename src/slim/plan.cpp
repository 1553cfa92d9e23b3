#include "slim/plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/text.h"
#include "compat/loader/search.h"
#include "findings/make.h"
#include "formats/archive/file_lists.h"
#include "model/library_names.h"
#include "scan/records.h"
#include "slim/kernel_data.h"

namespace gpuship::slim {
namespace {

constexpr std::uint64_t kSmallestToLink = kMiB;

// The shell may have made it of a path to the input's own file.
std::string clean_pattern(std::string_view typed, std::string_view input) {
  std::string_view pattern = trim(typed);
  while (pattern.size() > 1 && pattern.ends_with('/')) pattern.remove_suffix(1);
  if (pattern.starts_with(fmt::format("{}/", input))) pattern.remove_prefix(input.size());
  if (pattern.starts_with("./")) pattern.remove_prefix(1);
  if (pattern.empty()) throw CommandError("--drop needs a pattern");
  return std::string(pattern);
}

// As in .gitignore: a run of whole names anywhere in the path, or at its start after a slash.
bool names_it(std::string_view pattern, std::string_view name) {
  const std::vector<std::string_view> names = split(name, "/");
  // Whether the pattern so far can end before each of the names.
  std::vector<bool> reached(names.size() + 1, !pattern.starts_with('/'));
  reached.front() = true;
  const std::vector<std::string_view> globs = split(pattern, "/");
  for (const std::string_view& glob : globs) {
    const bool any_folders = glob == "**" && &glob != &globs.back();
    std::vector<bool> next(reached.size());
    for (std::size_t index = 0; index < next.size(); ++index) {
      next[index] = any_folders
                        ? reached[index] || (index > 0 && next[index - 1])
                        : index > 0 && reached[index - 1] && matches_glob(glob, names[index - 1]);
    }
    reached = std::move(next);
  }
  return !globs.empty() && std::ranges::count(reached, true) > 0;
}

bool is_called(const Loadable& library, std::string_view needed) {
  const std::string_view name = base_name(needed);
  return library.windows ? lower_case(base_name(library.path)) == lower_case(name)
                         : base_name(library.path) == name || library.soname == name;
}

}  // namespace

Plan::Plan(const Inventory& inventory, const Options& options)
    : inventory_(inventory),
      input_(inventory.artifact.substr(
          0, std::max<std::size_t>(inventory.artifact.find_last_not_of('/') + 1, 1))),
      unneeded_(unneeded_kernel_data(inventory, options.gpus)) {
  for (const std::string& typed : options.drops) patterns_.push_back(clean_pattern(typed, input()));
  const auto open = [&](std::string_view path) {
    for (const std::string_view level : NestedPath(path).levels()) to_open_.emplace(level);
  };
  for (const Binary& binary : inventory.binaries) {
    if (!options.cuts_gpu_code()) continue;
    open(binary.path);
    for (const std::string_view level : NestedPath(binary.path).levels())
      with_gpu_code_.emplace(level);
  }
  for (const Loadable& file : inventory.loadables) {
    if (options.strip_host && file.symbol_bytes > 0) open(file.path);
  }
  for (const std::string& path : unneeded_) {
    open(path);
    for (std::string_view folder = NestedPath(path).parent();
         contains(name_of(folder), "gfx") && folder != NestedPath(folder).parent();
         folder = NestedPath(folder).parent())
      emptied_.emplace(folder);
  }
  for (const InstalledFile& file : inventory.files) {
    if (file.path != input() && drops(name_of(file.path))) dropped_.insert(file.path);
  }
  refuse_linked_drops();
  find_linkable();
}

void Plan::find_linkable() {
  std::set<std::string_view> judged;  // the verdict of their package rests on these
  std::map<std::string_view, PythonUse::Kind> uses;
  for (const Binary& binary : inventory_.binaries) judged.insert(file_of(binary));
  for (const Loadable& file : inventory_.loadables) {
    uses[file.path] = file.use.kind;
    if (file.compiler) judged.insert(file.path);
  }
  for (const InstalledFile& file : inventory_.files) {
    const bool is_judged = judged.contains(file.path);
    if (file.bytes < kSmallestToLink ||
        (!is_judged && !uses.contains(file.path) && file.package.empty()))
      continue;
    linkable_.insert(file.path);
    standings_[file.path] = {is_judged ? std::string_view(file.package) : "", uses[file.path]};
  }
}

std::string_view Plan::name_of(std::string_view path) const {
  for (const ImageDemands& image : inventory_.container_images) {
    if (strip_prefix(path, image.root)) return path;
  }
  return NestedPath(path).inside(input());
}

bool Plan::is_nvidias(std::string_view path, const catalog::Catalog& catalog) const {
  const std::string stem = library_stem(base_name(path));
  const auto file = std::ranges::find(inventory_.loadables, path, &Loadable::path);
  if (file != inventory_.loadables.end() && std::ranges::any_of(file->needed, is_hip_runtime))
    return false;
  return catalog.vendor_file(base_name(path)) != nullptr || stem.starts_with("cudart") ||
         stem.starts_with("nvrtc");
}

bool Plan::drops(std::string_view name) const {
  return std::ranges::any_of(patterns_, [&](const auto& each) { return names_it(each, name); }) &&
         !archive::is_file_list(name) && !scan::is_package_record(name) &&
         name != "info/index.json";
}

bool Plan::removes_folder(std::string_view path, std::string_view name) const {
  return emptied_.contains(path) || drops(name);
}

bool Plan::is_dropped(std::string_view path) const {
  return !dropped_.empty() && std::ranges::any_of(NestedPath(path).levels(), [&](auto level) {
    return dropped_.contains(level);
  });
}

// A file of that very name that stays, and that the loader comes to no later.
bool Plan::has_stand_in(const Loadable& library, const std::string& needed,
                        const Loadable& user) const {
  std::vector<std::string> folders =
      loader::run_path_of(user, loader::folder_of(user.path), loader::archive_root_of(user));
  for (std::string& folder : folders) folder = normal_path(folder);
  const std::string own = normal_path(loader::folder_of(library.path));
  folders.erase(std::ranges::find(folders, own), folders.end());
  folders.push_back(own);
  return std::ranges::any_of(inventory_.loadables, [&](const Loadable& other) {
    return is_called(other, needed) && !is_dropped(other.path) &&
           (base_name(other.path) == needed || normal_path(loader::folder_of(other.path)) != own) &&
           std::ranges::count(folders, normal_path(loader::folder_of(other.path))) > 0;
  });
}

void Plan::refuse_linked_drops() const {
  for (const Loadable& library : inventory_.loadables) {
    if (!is_dropped(library.path)) continue;
    std::vector<std::string> users;
    for (const Loadable& user : inventory_.loadables) {
      if (user.host == library.host && !is_dropped(user.path) &&
          std::ranges::any_of(user.needed, [&](const std::string& needed) {
            return is_called(library, needed) && !has_stand_in(library, needed, user);
          }))
        users.emplace_back(name_of(user.path));
    }
    if (!users.empty())
      throw CommandError("cannot drop {}, which is linked by {}; nothing was written",
                         name_of(library.path), in_words(users, 3));
  }
}

void Plan::refuse_if_linked(std::string_view name) const {
  const std::string_view folder = name.substr(0, name.size() - base_name(name).size());
  for (const Loadable& library : inventory_.loadables) {
    // One that goes too has been judged.
    if (is_dropped(library.path) && is_called(library, name) &&
        name_of(library.path).starts_with(folder))
      return;
  }
  for (const Loadable& user : inventory_.loadables) {
    if (!is_dropped(user.path) && std::ranges::count(user.needed, base_name(name)) > 0)
      throw CommandError("cannot drop {}, which is linked by {}; nothing was written", name,
                         name_of(user.path));
  }
}

std::vector<Finding> Plan::doubts_about_drops(const catalog::Catalog& catalog) const {
  std::vector<Finding> findings;
  for (const std::string& pattern : patterns_) {
    if (std::ranges::none_of(dropped_, [&](auto path) { return names_it(pattern, name_of(path)); }))
      findings.push_back(findings::make_finding(FindingCode::nothing_dropped, input(),
                                                fmt::format("No file is named {}.", pattern), {},
                                                catalog));
  }
  for (const Loadable& library : inventory_.loadables) {
    if (!is_dropped(library.path)) continue;
    std::vector<std::string> users;
    if (!library.use.place.empty()) users.push_back(library.use.place);
    for (const Loadable& user : inventory_.loadables) {
      if (!is_dropped(user.path) && std::ranges::any_of(user.opened, [&](const std::string& name) {
            return (is_called(library, name) || base_name(library.path).starts_with(name + ".")) &&
                   !has_stand_in(library, name, user);
          }))
        users.emplace_back(name_of(user.path));
    }
    if (users.empty()) continue;
    findings.push_back(findings::make_finding(
        FindingCode::still_named, library.path,
        fmt::format("It is dropped, and is named by {}.", in_words(users, 3)), {}, catalog));
  }
  return findings;
}

}  // namespace gpuship::slim
