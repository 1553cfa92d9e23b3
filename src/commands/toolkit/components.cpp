#include "commands/toolkit/components.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace gpuship::toolkit {
namespace {

using Names = std::vector<std::string>;

// "nvcc" is cuda_nvcc, and "cublas" libcublas.
const std::string* find_name(const std::string& typed, const Names& names) {
  for (const std::string& form : {typed, "cuda_" + typed, "lib" + typed}) {
    if (const auto found = std::ranges::find(names, form); found != names.end()) return &*found;
  }
  return nullptr;
}

const catalog::Component* row_of(const std::string& typed, const catalog::Catalog& catalog) {
  const auto found = std::ranges::find_if(catalog.components, [&](const catalog::Component& row) {
    return find_name(typed, row.names) != nullptr;
  });
  return found == catalog.components.end() ? nullptr : &*found;
}

const std::string* find_any(const Names& typed, const Names& available) {
  for (const std::string& each : typed) {
    if (const std::string* found = find_name(each, available)) return found;
  }
  return nullptr;
}

[[noreturn]] void refuse(const std::string& typed, const Names& available,
                         const std::string& release) {
  Names forms;
  for (std::string_view name : available) {
    if (!typed.starts_with("cuda") && !typed.starts_with("lib") && !strip_prefix(name, "cuda_"))
      strip_prefix(name, "lib");
    forms.emplace_back(name);
  }
  throw CommandError("{} has no component \"{}\"; {}", release, typed, suggestion(typed, forms));
}

}  // namespace

Names parse_components(const Names& lists, const catalog::Catalog& catalog) {
  std::set<std::string> names;
  for (const std::string& list : lists.empty() ? Names{"default"} : lists) {
    if (split(list, ",; \t\r\n").empty()) throw CommandError("--components is empty");
    for (const std::string_view item : split(list, ",; \t\r\n"))
      names.insert(replace_all(lower_case(item), "-", "_"));
  }
  if (names.erase("default") > 0) {
    for (const catalog::Component& row : catalog.components) {
      if (row.is_default) names.insert(row.names.front());
    }
  }
  return {names.begin(), names.end()};
}

Selection select_components(const Names& wanted, const Names& available, const std::string& release,
                            const catalog::Catalog& catalog) {
  Selection selection;
  for (const std::string& typed : wanted) {
    const catalog::Component* row = row_of(typed, catalog);
    const std::string* name = find_any(row != nullptr ? row->names : Names{typed}, available);
    if (name == nullptr && row == nullptr) refuse(typed, available, release);
    // Before the split it came with the other.
    if (name == nullptr && !row->split_from.empty()) name = find_name(row->split_from, available);
    if (name != nullptr) {
      add_once(selection.names, *name);
    } else {
      selection.left_out.push_back(fmt::format("{} has no {}.", release, row->names.front()));
    }
  }
  for (const catalog::Component& row : catalog.components) {
    const std::string* name = find_any(row.names, available);
    if (row.needed && name != nullptr && std::ranges::count(selection.names, row.split_from) > 0)
      add_once(selection.names, *name);
  }
  std::ranges::sort(selection.names);
  return selection;
}

}  // namespace gpuship::toolkit
