#pragma once

#include "slim/options.h"
#include "slim/plan.h"
#include "slim/report.h"

// The input as a whole, before and after.
namespace gpuship::slim {

// On the kept GPUs, or else on every generation. Throws CommandError for an input that cannot be
// read at all, or that has no code for one of the GPUs.
compat::Verdicts judge_input(const Inventory& inventory, const Options& options,
                             const catalog::Catalog& catalog);

// Fills in the totals, the GPUs and the findings from the report's files. Throws InputError if a
// verdict has changed, or has become worse where files were dropped.
void judge_result(const Inventory& inventory, const compat::Verdicts& before, const Plan& plan,
                  const catalog::Catalog& catalog, Report& report);

}  // namespace gpuship::slim
