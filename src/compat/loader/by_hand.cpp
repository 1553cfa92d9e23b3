#include "compat/loader/by_hand.h"

#include <algorithm>

#include "base/text.h"

namespace gpuship::loader {

HandLoads::HandLoads(const Inventory& input, const Owners& owners,
                     const compat::Requirements& requirements, Finder& finder)
    : input_(input), owners_(owners), requirements_(requirements), finder_(finder) {
  for (const Loadable& file : input.loadables) {
    if (file.use.kind != PythonUse::Kind::none) loading_their_own_.insert(owners.of(file.path));
  }
}

bool HandLoads::relies_on(const Package* user, const Package* other) {
  if (user == nullptr || other == nullptr) return false;
  const auto [entry, is_new] = reach_.try_emplace(user);
  if (is_new) entry->second = requirements_.reach(*user);
  return entry->second.contains(other);
}

std::optional<ByHand> HandLoads::library(const std::string& name, const Found& user,
                                         const Loadable& root, const Process& process) {
  const bool sees_system = process.sees_system();
  const bool knows_path = sees_system || !process.system().library_path.empty();
  const Package* package = owners_.of(root.path);
  std::optional<ByHand> weaker;
  for (const Loadable* file : finder_.anywhere_in(input_, name, *user.file)) {
    const Package* owner = owners_.of(file->path);
    const Found found{file, &input_};
    // Where nothing says how the loader will be set up, being there has to do.
    if (!knows_path ||
        (!sees_system && (file->windows || !is_installed(owner) || !is_installed(package))))
      return ByHand{found, true};
    // Windows has no run paths, so this is how every package reaches its own DLLs and those of
    // what it requires.
    if (file->windows &&
        (owner == package || relies_on(package, owner) || contains(file->path, ".libs/")))
      return ByHand{found, true};
    if (!root.is_program &&
        (relies_on(package, owner) || relies_on(owners_.of(user.file->path), owner)))
      return ByHand{found, true, Fault::Kind::by_hand};
    const bool is_loaded =
        !root.is_program && owner != nullptr && loading_their_own_.contains(owner);
    if (!weaker || (is_loaded && weaker->doubt == Fault::Kind::off_path))
      weaker = {found, false, is_loaded ? Fault::Kind::by_hand : Fault::Kind::off_path};
  }
  if (user.source != &input_) {
    const std::vector<const Loadable*> beside = finder_.anywhere_in(*user.source, name, *user.file);
    if (!beside.empty()) return ByHand{{beside.front(), user.source}, true};
  }
  const std::optional<Found> named = finder_.elsewhere(name, *user.file);
  return named && named->source != &input_ ? ByHand{*named, true} : weaker;
}

const Loadable* HandLoads::exporter(std::uint64_t key, const Loadable& root) {
  if (root.is_program) return nullptr;
  const Package* package = owners_.of(root.path);
  const auto [entry, is_new] = exporters_.try_emplace(package);
  if (is_new) {
    for (const Loadable& file : input_.loadables) {
      const Package* owner = owners_.of(file.path);
      const bool is_own = owner == package && (owner != nullptr || file.use.by_name);
      if (file.symbols && (is_own || (file.use.by_name && relies_on(package, owner))))
        entry->second.push_back(&file);
    }
  }
  const auto found = std::ranges::find_if(
      entry->second, [&](const Loadable* file) { return file->symbols->exports(key, ""); });
  return found == entry->second.end() ? nullptr : *found;
}

}  // namespace gpuship::loader
