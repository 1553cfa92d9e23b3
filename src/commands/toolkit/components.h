#pragma once

#include "compat/catalog/catalog.h"

// Components as people name them, across renames and splits.
namespace gpuship::toolkit {

// Sorted, in lower case, with "default" spelled out. No list at all is the default.
std::vector<std::string> parse_components(const std::vector<std::string>& lists,
                                          const catalog::Catalog& catalog);

struct Selection {
  std::vector<std::string> names;     // of those available, sorted
  std::vector<std::string> left_out;  // a sentence each
};

// `release` names what has them, for messages. Throws CommandError for a name that no release has.
Selection select_components(const std::vector<std::string>& wanted,
                            const std::vector<std::string>& available, const std::string& release,
                            const catalog::Catalog& catalog);

}  // namespace gpuship::toolkit
