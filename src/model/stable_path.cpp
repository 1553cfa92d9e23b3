#include "model/stable_path.h"

#include <algorithm>

#include "base/nested_path.h"
#include "base/text.h"
#include "model/inventory.h"

namespace gpuship {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::string stable_name(std::string name) {
  if (const std::size_t version = name.find(".so."); version != kNowhere)
    name.replace(version, kNowhere, ".so*");
  const std::size_t tag = std::min(name.find(".cpython-"), name.find(".cp3"));
  if (tag != kNowhere && name.rfind('.') > tag)
    name.replace(tag + 1, name.rfind('.') - tag - 1, "*");
  constexpr std::size_t kShortestHash = 8;
  const std::size_t hash = name.rfind('-') + 1;
  const std::size_t end = name.find_first_not_of("0123456789abcdef", hash);
  if (hash > 0 && end != kNowhere && end - hash >= kShortestHash && name[end] == '.')
    name.replace(hash, end - hash, "*");
  return name;
}

}  // namespace

std::string stable_path(std::string_view artifact, std::string_view path) {
  const std::string_view name = base_name(path);
  const bool library = contains(name, ".so") || name.ends_with(".dll") || name.ends_with(".pyd") ||
                       name.ends_with(".a");
  if (path == artifact && !library) return {};
  std::string_view inner = NestedPath(path).inside(artifact);
  if (inner == path) inner = name;
  for (const std::string& versioned :
       {std::string("site-packages/"), NestedPath::of_member(".whl", ""),
        NestedPath::of_member(".conda", ""), std::string(".data/platlib/")}) {
    if (const std::size_t at = inner.rfind(versioned); at != kNowhere)
      inner.remove_prefix(at + versioned.size());
  }
  inner.remove_suffix(name.size());
  return std::string(inner) + stable_name(std::string(name));
}

}  // namespace gpuship
