#pragma once

#include <vector>

#include "base/thread_pool.h"
#include "findings/check.h"

// `check` over several inputs, under one policy.
namespace gpuship::findings {

// What `flags` sets outranks the policy. `closures` has one for each inventory, which must already
// hold its code. Throws CommandError for an input on whose platform the policy is silent.
std::vector<Report> run_gate(const std::vector<Inventory>& inventories,
                             const std::vector<loader::Closure>& closures, const Options& flags,
                             const policy::Policy& policy, const catalog::Catalog& catalog,
                             ThreadPool& pool);

}  // namespace gpuship::findings
