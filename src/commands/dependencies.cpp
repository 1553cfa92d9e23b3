#include "commands/dependencies.h"

#include <algorithm>

#include "base/error.h"
#include "base/platform.h"
#include "base/text.h"
#include "commands/console.h"

namespace gpuship {

void add_system_flags(FlagSet& set, SystemFlags& flags) {
  set.add("--glibc", "VERSION", &flags.glibc, "The glibc that it will be loaded on, as in 2.28");
  set.add("--library-path", "DIRS", &flags.library_path,
          fmt::format("The {} that it will be loaded with", kLibraryPathVariable));
}

void apply_system_flags(const SystemFlags& flags, System& system) {
  if (flags.glibc) {
    system.glibc = Version::parse(trim(*flags.glibc));
    if (!system.glibc || system.glibc->major != 2)
      throw CommandError(R"(--glibc "{}" is no version of glibc such as 2.28)", *flags.glibc);
  }
  if (!flags.library_path) return;
  system.library_path.clear();
  for (const std::string_view folder : split(*flags.library_path, kOnWindows ? ";" : ":;"))
    system.library_path.emplace_back(trim(folder));
}

std::vector<loader::Closure> find_dependencies(std::vector<Inventory>& inventories,
                                               loader::Search search, scan::Options options,
                                               const catalog::Catalog& catalog, ThreadPool& pool) {
  options.names = inventories.front().names;
  search.inputs = &inventories;
  search.scan = [&](const std::string& path) {
    return std::move(scan_with_progress({path}, options, pool).front());
  };
  std::vector<loader::Closure> closures = loader::follow(search, catalog);
  for (std::size_t index = 0; index < closures.size(); ++index) {
    std::ranges::move(closures[index].binaries, std::back_inserter(inventories[index].binaries));
    std::ranges::move(closures[index].remarks, std::back_inserter(inventories[index].remarks));
  }
  return closures;
}

}  // namespace gpuship
