#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/inventory.h"

namespace gpuship::list {

// Which images and kernels the user wants to see. An empty filter passes everything.
class Filter {
 public:
  // Targets are "sm_90" (cubins), "compute_90" (PTX), "lto_90", or "90" and "9.0" for all three;
  // or "gfx90a". Without a suffix they cover all its variants. Throws CommandError for anything
  // else. Names are parts of a kernel's mangled or demangled name, with * for any text, in any
  // case.
  Filter(const std::vector<std::string>& targets, const std::vector<std::string>& names);

  bool filters_names() const { return !names_.empty(); }
  bool passes(const Image& image) const;
  bool passes(std::string_view kernel) const;
  bool has_passing_kernel(const Image& image) const;

  // Removes what does not pass, and then the modules and files that are left empty.
  void apply(Inventory& inventory) const;

 private:
  struct Wanted {
    std::optional<ImageKind> kind;
    Target target;
  };

  std::vector<Wanted> targets_;
  std::vector<std::string> names_;
};

}  // namespace gpuship::list
