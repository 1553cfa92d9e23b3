#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/flags.h"
#include "compat/loader/follow.h"
#include "scan/scan.h"

// What the commands that follow libraries share.
namespace gpuship {

// The system that an input will be loaded on.
struct SystemFlags {
  std::optional<std::string> glibc;
  std::optional<std::string> library_path;
};

void add_system_flags(FlagSet& set, SystemFlags& flags);
// Throws CommandError.
void apply_system_flags(const SystemFlags& flags, System& system);

// Adds the code of the libraries that were found to the inventories. `options` are for those.
std::vector<loader::Closure> find_dependencies(std::vector<Inventory>& inventories,
                                               loader::Search search, scan::Options options,
                                               const catalog::Catalog& catalog, ThreadPool& pool);

}  // namespace gpuship
