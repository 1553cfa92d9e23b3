#include "compat/bindings.h"

#include <set>

#include "base/nested_path.h"
#include "base/text.h"
#include "model/library_names.h"

namespace gpuship::compat {

std::string bound_library(const Inventory& inventory, const catalog::Catalog& catalog) {
  if (inventory.packages.size() != 1) return {};
  std::set<std::string> stems;
  for (const Loadable& file : inventory.loadables) {
    stems.insert(library_stem(base_name(file.path)));
    for (const std::string& name : file.needed) {
      stems.insert(library_stem(name));
      if (const auto* known = catalog.vendor_file(name)) stems.insert(lower_case(known->name));
    }
  }
  for (const Package::Requirement& requirement : inventory.packages.front().requirements) {
    // As in nvidia-libnvcomp-cu12.
    const std::vector<std::string_view> words = split(requirement.name, "-");
    std::string_view toolkit = words.size() > 1 ? words.back() : "";
    if (strip_prefix(toolkit, "cu") && parse_number(toolkit) &&
        stems.contains(library_stem(words[words.size() - 2])))
      return requirement.name;
  }
  return {};
}

}  // namespace gpuship::compat
