#include "model/package.h"

#include <array>

#include "base/nested_path.h"
#include "base/text.h"

namespace gpuship {

std::string normal_package_name(std::string_view name) {
  std::string normal;
  for (const std::string_view word : split(name, "-_."))
    normal += (normal.empty() ? "" : "-") + lower_case(word);
  return normal;
}

std::string_view name_of(Package::Kind kind) {
  constexpr std::array kNames = {"python", "conda", "debian"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(PythonUse::Kind kind) {
  constexpr std::array kNames = {"none",      "in-function", "under-if",
                                 "under-try", "plain",       "at-import"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Owners::Owners(const std::vector<Package>& packages) {
  for (const Package& package : packages) {
    for (const std::string& file : package.files) by_file_.try_emplace(file, &package);
  }
}

const Package* Owners::of(std::string_view path) const {
  for (const std::string_view level : NestedPath(path).levels()) {
    if (const auto found = by_file_.find(level); found != by_file_.end()) return found->second;
  }
  return nullptr;
}

}  // namespace gpuship
