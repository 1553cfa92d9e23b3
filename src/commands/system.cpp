#include "commands/system.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/nested_path.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/text.h"
#include "commands/console.h"
#include "compat/effort.h"
#include "formats/object/ld_cache.h"
#include "source/source.h"

namespace gpuship {
namespace {

std::vector<std::string> words_in_variable(const char* name, std::string_view separators) {
  const std::string value = environment_variable(name).value_or("");
  const std::vector<std::string_view> paths = split(value, separators);
  return {paths.begin(), paths.end()};
}

System this_windows(const Environment& environment) {
  System system{.is_there = true, .library_path = paths_in_variable("PATH")};
  std::vector<std::string> folders = environment.dll_folders;
  folders.push_back(path_variable("SystemRoot").value_or("C:/Windows") + "/System32");
  for (const std::string& folder : folders) {
    for (const std::string& path : list_names(folder, false))
      system.dlls.push_back(lower_case(base_name(path)));
  }
  std::ranges::sort(system.dlls);
  for (const char* variable : {"CUDA_PATH", "HIP_PATH"}) {
    if (const auto folder = path_variable(variable))
      system.toolkit_folders.insert(system.toolkit_folders.end(),
                                    {path_in(*folder, "bin"), path_in(*folder, "bin/x64")});
  }
  return system;
}

// Triton takes the ptxas that a variable names in place of its own.
void apply_compiler_variables(Inventory& inventory, ThreadPool& pool) {
  for (const auto& [variable, own] :
       {std::pair("TRITON_PTXAS_PATH", "/ptxas"),
        std::pair("TRITON_PTXAS_BLACKWELL_PATH", "/ptxas-blackwell")}) {
    const std::string path = path_variable(variable).value_or("");
    if (!is_file(path)) continue;
    const Inventory named = std::move(scan_with_progress({path}, {}, pool).front());
    for (Loadable& file : inventory.loadables) {
      if (file.path.ends_with(std::string("triton/backends/nvidia/bin") + own))
        file.compiler = named.loadables.empty() ? std::nullopt : named.loadables.front().compiler;
    }
  }
}

}  // namespace

System this_system(const Environment& environment) {
  if (kOnWindows) return this_windows(environment);
  System system{.is_there = true,
                .library_path = words_in_variable("LD_LIBRARY_PATH", ":;"),
                .preloads = words_in_variable("LD_PRELOAD", ": ")};
  try {
    system.cache = object::read_ld_cache(source::read_file("/etc/ld.so.cache").bytes());
  } catch (const InputError&) {
    // ld.so does without one too.
    return system;
  }
  return system;
}

scan::Options options_for_verdicts(const Limits& limits, const std::vector<Device>& gpus,
                                   const catalog::Catalog& catalog) {
  return {.limits = limits,
          .read_symbols = true,
          .for_verdicts = true,
          .effort = [&](std::string_view path, std::span<const Module> modules) {
            return compat::effort_for(path, modules, gpus, catalog);
          }};
}

Inventory scan_environment(const Environment& environment, const scan::Options& options,
                           ThreadPool& pool) {
  Inventory inventory =
      scan_together_with_progress(environment.name, environment.paths, options, pool);
  refuse_if_unread(inventory);
  drop_hidden_packages(environment, inventory);
  if (inventory.systems.empty()) apply_compiler_variables(inventory, pool);
  return inventory;
}

}  // namespace gpuship
