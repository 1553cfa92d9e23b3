#include "commands/environment.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/needed_file.h"
#include "base/nested_path.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/text.h"
#include "compat/loader/search.h"
#include "source/source.h"

namespace gpuship {
namespace {

using Kind = Environment::Kind;
using loader::folder_of;

bool is_windows_python(const std::string& python) {
  return lower_case(python).ends_with(".exe");
}

// On Windows only a virtual environment has its python in a subfolder.
std::string prefix_of(const std::string& python) {
  const std::string folder = folder_of(python);
  const bool is_at_top = is_windows_python(python) && lower_case(base_name(folder)) != "scripts";
  return is_at_top ? folder : normal_path(folder + "/..");
}

bool is_environment(const std::string& folder) {
  return is_file(folder + "/pyvenv.cfg") || is_folder(folder + "/conda-meta");
}

std::optional<std::string> python_on_path() {
  const std::vector<std::string> folders = paths_in_variable("PATH");
  for (const char* name :
       kOnWindows ? std::vector{"python.exe"} : std::vector{"python", "python3"}) {
    for (const std::string& folder : folders) {
      if (is_file(path_in(folder, name))) return path_in(folder, name);
    }
  }
  return std::nullopt;
}

// By the DLL beside it, as python312.dll.
std::optional<Version> version_of_windows_python(const std::string& folder) {
  static const RE2 library(R"((?i)python3(\d+)\.dll)");
  for (const std::string& path : list_names(folder, false)) {
    if (unsigned minor = 0; RE2::FullMatch(base_name(path), library, &minor))
      return Version{3, minor};
  }
  return std::nullopt;
}

std::vector<std::string> windows_site_folders(const std::string& prefix) {
  std::vector<std::string> folders = {prefix + "/Lib/site-packages"};
  const std::optional<Version> version = version_of_windows_python(prefix);
  if (const auto roaming = path_variable("APPDATA");
      roaming && version && !environment_variable("PYTHONNOUSERSITE"))
    folders.insert(folders.begin(),
                   fmt::format("{}/Python/Python3{}/site-packages", *roaming, version->minor));
  std::erase_if(folders, std::not_fn(is_folder));
  return folders;
}

// Those of an interpreter that is in no environment, in the order of sys.path.
std::vector<std::string> site_folders(const std::string& python) {
  if (is_windows_python(python)) return windows_site_folders(prefix_of(python));
  static const RE2 versioned(R"(python3\.\d+t?)");
  const std::string real = real_path(python);
  const std::string name(base_name(real));
  if (!RE2::FullMatch(name, versioned)) return {};
  const std::string prefix = prefix_of(real);
  std::vector<std::string> candidates;
  if (const auto home = home_folder(); home && !environment_variable("PYTHONNOUSERSITE"))
    candidates.push_back(fmt::format("{}/.local/lib/{}/site-packages", *home, name));
  // Debian and Fedora keep what pip installs apart from their own packages.
  for (const char* folder :
       {"local/lib/{}/dist-packages", "local/lib64/{}/site-packages", "local/lib/{}/site-packages",
        "lib64/{}/site-packages", "lib/{}/site-packages", "lib/python3/dist-packages"})
    candidates.push_back(prefix + "/" + replace_all(folder, "{}", name));
  std::vector<std::string> folders;
  for (const std::string& folder : candidates) {
    if (is_folder(folder)) add_once(folders, real_path(folder));
  }
  return folders;
}

std::map<std::string, std::string> read_settings(const std::string& path) {
  std::string text;
  in_needed_file("environment", path, [&] { text = source::read_text(path, kMiB); });
  std::map<std::string, std::string> settings;
  for (const std::string_view line : split(text, "\r\n")) {
    if (const std::size_t equals = line.find('='); equals != std::string_view::npos)
      settings[lower_case(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1));
  }
  return settings;
}

void describe_virtual(const std::string& prefix, Environment& environment) {
  std::map<std::string, std::string> settings = read_settings(prefix + "/pyvenv.cfg");
  environment.kind = Kind::virtual_environment;
  environment.paths = {prefix};
  environment.made_by_uv = settings.contains("uv");
  // On Windows its python is no link, and only starts that of this folder.
  const bool is_launcher = is_windows_python(environment.python);
  const std::string home = with_slashes(settings["home"]);
  if (is_launcher) environment.dll_folders = {home};
  if (lower_case(settings["include-system-site-packages"]) == "true")
    std::ranges::copy(is_launcher ? windows_site_folders(home) : site_folders(environment.python),
                      std::back_inserter(environment.paths));
}

void describe_conda(const std::string& prefix, Environment& environment) {
  environment.kind = Kind::conda;
  // The base environment holds all the others, and every package that was ever downloaded.
  for (const std::string& path : list_names(prefix, false)) {
    const std::string_view name = base_name(path);
    if (is_folder(path) && !is_link(path) && name != "envs" && name != "pkgs" &&
        name != "conda-bld")
      environment.paths.push_back(path);
  }
  static const RE2 command(R"(# cmd: (?:.*[/\\])?(micromamba|mamba)(?:\.exe|\.bat)? )");
  RE2::PartialMatch(read_system_file(prefix + "/conda-meta/history").value_or(""), command,
                    &environment.conda);
}

// A project's own source on the path is none of our business, and can be huge.
bool has_packages(const std::string& folder) {
  return std::ranges::any_of(list_names(folder, false),
                             [](const std::string& path) { return path.ends_with(".dist-info"); });
}

void add_python_path(Environment& environment) {
  std::vector<std::string> paths;
  for (const std::string& entry : paths_in_variable("PYTHONPATH")) {
    const std::string folder = real_path(entry);
    const bool is_known = std::ranges::any_of(environment.paths, [&](const std::string& path) {
      return is_within(folder, real_path(path));
    });
    if (!is_known && has_packages(folder)) add_once(paths, folder);
  }
  environment.paths.insert(environment.paths.begin(), paths.begin(), paths.end());
}

void find_site(const std::string& prefix, Environment& environment) {
  if (is_windows_python(environment.python)) {
    if (environment.dll_folders.empty()) environment.dll_folders = {prefix};
    environment.python_version = version_of_windows_python(environment.dll_folders.front());
    environment.site = prefix + "/Lib/site-packages";
    return;
  }
  static const RE2 versioned(R"(/python(3\.\d+)t?/[a-z]+-packages$)");
  std::vector<std::string> folders = environment.paths;
  for (const std::string& each : environment.kind == Kind::system
                                     ? std::vector<std::string>()
                                     : list_names(prefix + "/lib", false)) {
    if (!is_link(each)) folders.push_back(each + "/site-packages");
  }
  for (const std::string& folder : folders) {
    std::string version;
    if (!is_folder(folder) || !RE2::PartialMatch(real_path(folder), versioned, &version)) continue;
    environment.python_version = Version::parse(version);
    environment.site = folder;
    return;
  }
}

Environment environment_at(const std::string& name, const std::string& python) {
  const std::string prefix = python.empty() ? name : prefix_of(python);
  Environment environment{.name = is_environment(prefix) ? prefix : name, .python = python};
  for (const char* inner : {"/bin/python", "/bin/python3", "/Scripts/python.exe", "/python.exe"}) {
    if (environment.python.empty() && exists(prefix + inner)) environment.python = prefix + inner;
  }
  if (is_file(prefix + "/pyvenv.cfg")) {
    describe_virtual(prefix, environment);
  } else if (is_folder(prefix + "/conda-meta")) {
    describe_conda(prefix, environment);
  } else if (!environment.python.empty()) {
    environment.kind = Kind::system;
    environment.paths = site_folders(environment.python);
    if (environment.paths.empty()) {
      throw CommandError(
          "cannot tell where {} keeps its packages; name the folder, which `python -m site` shows",
          environment.python);
    }
  } else {
    environment.paths = {name};
  }
  find_site(prefix, environment);
  if (environment.kind != Kind::other) add_python_path(environment);
  const std::optional<std::string> active = python_on_path();
  environment.is_active = active && !environment.python.empty() &&
                          real_path(folder_of(*active)) == real_path(folder_of(environment.python));
  return environment;
}

}  // namespace

Environment find_environment(const std::optional<std::string>& named) {
  if (named) {
    if (!is_folder(*named) && !is_file(*named)) throw CommandError("{}: nothing is there", *named);
    const std::string path = normal_path(*named);
    static const RE2 interpreter(R"(python[\d.t]*|(?i)python[\d.tw]*\.exe)");
    const bool is_python = is_file(path) && RE2::FullMatch(base_name(path), interpreter);
    return environment_at(path, is_python ? path : "");
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::optional<std::string> prefix = path_variable(variable);
    if (prefix && !is_folder(*prefix))
      throw CommandError("{} is {}, and nothing is there; name the environment", variable, *prefix);
    if (prefix) return environment_at(normal_path(*prefix), "");
  }
  const std::optional<std::string> python = python_on_path();
  if (is_environment(".venv") && (!python || !is_environment(prefix_of(*python))))
    return environment_at(".venv", "");
  if (!python) {
    throw CommandError(
        "no environment is active, and no python is on PATH; name one, as in `gpuship doctor "
        ".venv`");
  }
  return environment_at(*python, *python);
}

void drop_hidden_packages(const Environment& environment, Inventory& inventory) {
  if (environment.paths.size() < 2) return;
  const auto rank = [&](const Package& package) {
    return std::ranges::find_if(environment.paths, [&](const std::string& path) {
      return is_within(package.folder, path);
    });
  };
  std::map<std::string, std::vector<std::string>::const_iterator> firsts;
  for (const auto* list : {&inventory.packages, &inventory.other_packages}) {
    for (const Package& package : *list) {
      if (package.kind != Package::Kind::python) continue;
      auto& first =
          firsts.try_emplace(normal_package_name(package.name), rank(package)).first->second;
      first = std::min(first, rank(package));
    }
  }
  remove_packages(inventory, [&](const Package& package) {
    return package.kind == Package::Kind::python &&
           rank(package) > firsts.at(normal_package_name(package.name));
  });
}

void remove_packages(Inventory& inventory, const std::function<bool(const Package&)>& is_unwanted) {
  std::set<std::string> files;
  for (auto* list : {&inventory.packages, &inventory.other_packages}) {
    std::erase_if(*list, [&](const Package& package) {
      const bool hidden = is_unwanted(package);
      if (hidden) files.insert(package.files.begin(), package.files.end());
      return hidden;
    });
  }
  const auto is_hidden = [&](const auto& file) {
    return std::ranges::any_of(NestedPath(file.path).levels(), [&](std::string_view level) {
      return files.contains(std::string(level));
    });
  };
  std::erase_if(inventory.binaries, is_hidden);
  std::erase_if(inventory.loadables, is_hidden);
  std::erase_if(inventory.remarks, is_hidden);
}

std::vector<std::string> Environment::pip(const std::string& verb) const {
  const bool is_named = !is_active && !python.empty();
  if (made_by_uv && is_named) return {"uv", "pip", verb, "--python", native_path(python)};
  if (made_by_uv) return {"uv", "pip", verb};
  // Where the environment has no pip, a plain `pip` is another's.
  return {is_named ? native_path(python) : "python", "-m", "pip", verb};
}

}  // namespace gpuship
