#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compat/library.h"
#include "compat/loader/follow.h"
#include "compat/loader/links.h"

// Step 2 of a verdict: how much each file matters to its package. docs/packages.md has the rules.
namespace gpuship::compat {

enum class FileRole : std::uint8_t { required, optional, alternative, build_time };

std::string_view name_of(FileRole role);

struct RoleEvidence {
  enum class Kind : std::uint8_t {
    none,
    python,
    linked,
    linked_by_optional,
    opened,
    not_linked,
    specific_targets,
    target_in_name,
    feature,
    loose_files,
    static_archive,
    tool,
    siblings,
    lacks_library,
    stated_intent,
    nothing_else_serves,
  };

  Kind kind = Kind::none;
  std::string subject;  // the file that uses it, the feature, or what its siblings' names share
  PythonUse use;
};

struct Standing {
  FileRole role = FileRole::required;
  RoleEvidence evidence;
};

// One for each library, as if it had no alternatives.
std::vector<Standing> roles_of(const std::vector<Library>& libraries, const Inventory& inventory,
                               const Owners& owners, const loader::Links& links,
                               const loader::Closure& closure, const catalog::Catalog& catalog);

}  // namespace gpuship::compat
