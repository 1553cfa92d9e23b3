#pragma once

#include <map>
#include <vector>

#include "compat/loader/process.h"

namespace gpuship::loader {

// Looks up each symbol that a loaded file imports, as with RTLD_NOW. One binder serves many
// processes, and remembers which libraries had a file's symbols.
class Binder {
 public:
  // A library, not in the scope, that has the symbol and may have been opened globally by hand.
  using FindGlobal = std::function<const Loadable*(std::uint64_t key)>;

  // Adds to the faults of the objects from `first` on, which came in with `root`.
  void bind(Process& process, std::size_t root, std::size_t first, const FindGlobal& find_global);

 private:
  struct Bound {
    std::vector<const Loadable*> suppliers;
    std::vector<const Symbols::Import*> left;
  };

  std::vector<const Symbols::Import*> unresolved(const Loadable& file,
                                                 const std::vector<const Loadable*>& scope);

  std::map<const Loadable*, Bound> bound_;
};

// Those that `file` imports from a DLL, and that `dll` does not export.
std::vector<std::string> lacking_in_dll(const Loadable& file, std::string_view name,
                                        const Loadable& dll);

// Whether `library` has all that the fault says is lacking.
bool would_mend(const Loadable& library, const Fault& fault);

}  // namespace gpuship::loader
