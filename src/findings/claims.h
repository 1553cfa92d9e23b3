#pragma once

#include <vector>

#include "compat/catalog/arch_list.h"
#include "compat/intent.h"
#include "policy/accept.h"

namespace gpuship::findings {

// Compares the arch list that a build was given with what it made.
std::vector<Finding> check_claims(const std::string& artifact,
                                  const std::vector<const compat::Intent*>& libraries,
                                  const catalog::ArchList& list, const policy::Acceptor& acceptor,
                                  const catalog::Catalog& catalog);

}  // namespace gpuship::findings
