#pragma once

#include "commands/abi/abi.h"
#include "compat/catalog/catalog.h"
#include "model/finding.h"

namespace gpuship::abi {

// `library` names the inputs, for a finding that is about no one member.
std::vector<Finding> findings_of(const Report& report, const std::vector<Member>& members,
                                 const Options& options, const std::string& library, bool all,
                                 const catalog::Catalog& catalog);

}  // namespace gpuship::abi
