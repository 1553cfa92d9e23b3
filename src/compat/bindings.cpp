#include "compat/bindings.h"

#include <set>

#include "base/nested_path.h"
#include "base/text.h"
#include "compat/loader/known_libraries.h"

namespace gpuship::compat {

std::string bound_library(const Inventory& inventory, const catalog::Catalog& catalog) {
  if (inventory.packages.size() != 1) return {};
  std::set<std::string> stems;
  for (const Loadable& file : inventory.loadables) {
    stems.insert(loader::stem_of(base_name(file.path)));
    for (const std::string& name : file.needed) {
      stems.insert(loader::stem_of(name));
      if (const auto* known = loader::vendor_file(name, catalog))
        stems.insert(lower_case(known->name));
    }
  }
  for (const Package::Requirement& requirement : inventory.packages.front().requirements) {
    // As in nvidia-libnvcomp-cu12.
    const std::vector<std::string_view> words = split(requirement.name, "-");
    std::string_view toolkit = words.size() > 1 ? words.back() : "";
    if (strip_prefix(toolkit, "cu") && parse_number(toolkit) &&
        stems.contains(loader::stem_of(words[words.size() - 2])))
      return requirement.name;
  }
  return {};
}

}  // namespace gpuship::compat
